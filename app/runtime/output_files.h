#pragma once

#include "app/runtime/pipeline.h"

namespace nnpipe::app {

/*
 * Before the pipeline starts: gives each of its file sinks a name, or a first number, that replaces
 * no earlier file, and tells the user. Returns the empty files that it has made for them. Throws
 * Error if another app is writing the same numbered files.
 */
std::vector<Path> keepEarlierFiles(const Pipeline &pipeline, const std::string &output,
                                   Console &console);

} // namespace nnpipe::app
