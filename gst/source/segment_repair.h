#pragma once

#include <gst/gst.h>

namespace nnpipe {

/*
 * Two of GStreamer's demuxers can state a segment that leaves out frames of a whole file, and the
 * decoder then drops those. This widens such a segment, and has a trimmed MP4 file read whole. It
 * does nothing to other elements, or when it is called again.
 */
void repairDemuxer(GstElement *element);

} // namespace nnpipe
