#pragma once

#include <chrono>

#include <gst/video/video.h>

#include "gst/common/handles.h"

namespace nnpipe::app {

struct Frame {
    BufferPtr buffer;
    GstVideoInfo info = {};

    std::chrono::nanoseconds time() const
    {
        return std::chrono::nanoseconds(GST_BUFFER_PTS(buffer.get()));
    }
    std::chrono::nanoseconds duration() const
    {
        return std::chrono::nanoseconds(GST_BUFFER_DURATION(buffer.get()));
    }
    /* Another holder of the same pixels. */
    Frame shared() const { return {BufferPtr(gst_buffer_ref(buffer.get())), info}; }
};

} // namespace nnpipe::app
