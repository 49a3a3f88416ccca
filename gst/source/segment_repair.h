#pragma once

#include <gst/gst.h>

namespace nnpipe {

/*
 * Two of GStreamer's demuxers can state a segment that leaves out frames of a whole file, and the
 * decoder then drops those. This widens such a segment. It does nothing to other elements.
 */
void repairSegments(GstElement *element);

} // namespace nnpipe
