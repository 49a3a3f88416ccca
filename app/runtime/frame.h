#pragma once

#include <chrono>

#include <gst/video/video.h>

#include "gst/common/handles.h"

namespace nnpipe::app {

/*
 * A buffer and its caps, as they pass between pipelines. A GstSample would hold a second reference
 * while the buffer is pushed, and the next pipeline would then copy the pixels to draw on them.
 */
struct Frame {
    BufferPtr buffer;
    CapsPtr caps;
    /* What the caps say. */
    GstVideoInfo info = {};

    /* For pixels that the app has made itself. */
    static Frame of(BufferPtr buffer, const GstVideoInfo &info);

    std::chrono::nanoseconds time() const
    {
        return std::chrono::nanoseconds(GST_BUFFER_PTS(buffer.get()));
    }
    std::chrono::nanoseconds duration() const
    {
        return std::chrono::nanoseconds(GST_BUFFER_DURATION(buffer.get()));
    }
    /* Another holder of the same pixels. */
    Frame shared() const { return withBuffer(BufferPtr(gst_buffer_ref(buffer.get()))); }
    /* Another frame of the same format. */
    Frame withBuffer(BufferPtr other) const;

    void setRate(int frames, int seconds);
    void setRange(GstVideoColorRange range);
};

/*
 * A frame with no buffer, and with GStreamer's defaults written out in its caps. The default
 * colorimetry depends on the size, so a scaler in a later pipeline would otherwise change it.
 */
Frame formatWithDefaults(const GstCaps *caps, GstVideoInfo info);

} // namespace nnpipe::app
