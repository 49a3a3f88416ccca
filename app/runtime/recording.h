#pragma once

#include <set>

#include "app/config/paths.h"

namespace nnpipe::app {

/*
 * Takes an unfinished fragment header off the end of an MP4 or MOV file, for which FFmpeg would
 * refuse the whole recording. Any other file is left as it is. It needs no free space.
 */
void trimUnfinishedFragment(const Path &file);

/* Those of the files that have this name. */
std::set<int> numbersInUse(const NumberedName &name);
/* One more than the highest of those, or 0 if there is none. */
int nextNumberFor(const NumberedName &name);

/*
 * Removes the files from number 0 up to the first gap. A longer run's last pictures would otherwise
 * pass for this one's, although they may not be blurred.
 */
void removeEarlierSequence(const NumberedName &name);

/* NAME-0002.EXT and so on. */
NumberedName laterPartsOf(const Path &file);

/*
 * Makes an empty file under this name, or if that is taken under the next of its later parts, and
 * returns its name. A device or a pipe keeps its name, as does a file that cannot be made.
 */
Path claimNewFile(const Path &wanted);

} // namespace nnpipe::app
