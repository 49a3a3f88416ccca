#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "app/runtime/clock.h"
#include "gst/common/handles.h"

namespace nnpipe::app {

/* One connection to a camera, or one pass through a file. */
struct Connection {
    explicit Connection(Duration began) : offset(began) {}

    /* What is added to a packet's time to give that of the input's frames and results. */
    std::atomic<Duration> offset;
};

/* Of H.264 or H.265: whether it has start codes, and not the lengths that a container wants. */
inline bool isByteStream(const GstCaps *video)
{
    return g_strcmp0(gst_structure_get_string(gst_caps_get_structure(video, 0), "stream-format"),
                     "byte-stream") == 0;
}

/* One encoded frame, or a piece of encoded sound. */
struct Packet {
    BufferPtr buffer;
    CapsPtr caps;
    /* When it is shown, in its connection's running time. */
    Duration time = {};
    bool isSound = false;
    std::shared_ptr<const Connection> connection;

    bool isKeyframe() const
    {
        return !isSound && !GST_BUFFER_FLAG_IS_SET(buffer.get(), GST_BUFFER_FLAG_DELTA_UNIT);
    }
    Packet shared() const
    {
        return {BufferPtr(gst_buffer_ref(buffer.get())), CapsPtr(gst_caps_ref(caps.get())), time,
                isSound, connection};
    }
    size_t bytes() const { return gst_buffer_get_size(buffer.get()); }
    Duration inputTime() const { return time + connection->offset.load(); }
};

} // namespace nnpipe::app
