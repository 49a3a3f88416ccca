#pragma once

#include "core/files.h"

namespace nnpipe::app {

/*
 * Takes an unfinished fragment header off the end of an MP4 or MOV file, for which FFmpeg would
 * refuse the whole recording. Any other file is left as it is. It needs no free space.
 */
void trimUnfinishedFragment(const Path &file);

} // namespace nnpipe::app
