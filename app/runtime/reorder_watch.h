#pragma once

#include <gst/gst.h>

namespace nnpipe::app {

/*
 * A B-frame comes after frames that are shown later. An rtpjitterbuffer takes one that is later
 * than its latency for a pause of the sender, and shifts all timestamps. This raises its latency to
 * fit the stream. Packets that come in order wait no longer for it. Other elements are left alone.
 */
void watchReordering(GstElement *element);

} // namespace nnpipe::app
