#pragma once

#include "app/runtime/name_lock.h"
#include "app/runtime/pipeline.h"

namespace nnpipe::app {

/*
 * Before the pipeline starts: gives each of its file sinks a name, or a first number, that replaces
 * no earlier file, and tells the user. Returns the empty files that it has made for them.
 */
std::vector<Path> keepEarlierFiles(const Pipeline &pipeline, const std::string &output,
                                   Console &console);

/* After that: locks what its file sinks will write. Throws Error if another app is writing there.
 */
std::vector<NameLock> lockNames(const Pipeline &pipeline);

} // namespace nnpipe::app
