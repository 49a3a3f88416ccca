#pragma once

#include <gst/gst.h>

namespace nnpipe {

/*
 * Call it before an element posts an error. gst-launch 1.22 ends on an error by quitting its main
 * loop, and hangs if that has not begun yet. A refusal at the first frame can be so early.
 */
void waitForGstLaunch(GstElement *element);

} // namespace nnpipe
