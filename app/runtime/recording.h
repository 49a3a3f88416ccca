#pragma once

#include "app/config/paths.h"

namespace nnpipe::app {

/*
 * Takes an unfinished fragment header off the end of an MP4 or MOV file, for which FFmpeg would
 * refuse the whole recording. Any other file is left as it is. It needs no free space.
 */
void trimUnfinishedFragment(const Path &file);

/* One more than the highest number among the files that have this name, or 0 if none has. */
int nextNumberFor(const NumberedName &name);

/*
 * Makes an empty file under this name, or if that is taken under the next of NAME-0002.EXT and so
 * on, and returns its name. A device or a pipe keeps its name, as does a file that cannot be made.
 */
Path claimNewFile(const Path &wanted);

} // namespace nnpipe::app
