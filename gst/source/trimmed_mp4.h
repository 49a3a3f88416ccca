#pragma once

#include <gst/gst.h>

namespace nnpipe {

/*
 * An MP4 file that was trimmed without encoding begins with frames that its edit list hides. The
 * qtdemux of GStreamer 1.22 counts those towards the movie's length, and stops that much too early.
 * This gives it a greater length, which queries and seeks do not see. If it still stops early, as
 * when the header arrives in pieces, it posts an error.
 */
void readTrimmedMp4Whole(GstElement *qtdemux);

} // namespace nnpipe
