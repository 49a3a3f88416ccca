#pragma once

#include <chrono>
#include <optional>

#include <gst/gst.h>

namespace nnpipe {

/* What the elements before this sink pad answer to a latency query, if they do. */
std::optional<bool> hasLiveSource(GstPad *sink);

/* The time of day at which a live frame was captured, or the present if its timestamp cannot say.
 */
std::chrono::system_clock::time_point captureTime(GstElement *element, GstPad *sink,
                                                  GstBuffer *frame);

} // namespace nnpipe
