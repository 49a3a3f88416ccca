#include "app/runtime/frame_src.h"

#include <algorithm>

#include <gst/app/app.h>

namespace nnpipe::app {

namespace {

/* For the frames that wait in a deep frame source. */
constexpr size_t kMostBytes = size_t{64} << 20;

} // namespace

FrameSrc::FrameSrc(Pipeline &pipeline, unsigned depth, bool leaks)
    : source_(GST_ELEMENT(gst_object_ref(pipeline.append(
          {{"appsrc",
            {{"format", "time"},
             {"emit-signals", "false"},
             {"max-bytes", "0"},
             {"max-buffers", std::to_string(depth)},
             leaks ? Property{"leaky-type", "downstream"} : Property{"block", "true"}}}},
          nullptr)))),
      deepest_(depth), leaks_(leaks), depth_(depth)
{
}

void FrameSrc::push(Frame frame)
{
    GstAppSrc *source = GST_APP_SRC(element());
    if (!caps_ || !gst_caps_is_strictly_equal(caps_.get(), frame.caps.get())) {
        caps_ = std::move(frame.caps);
        gst_app_src_set_caps(source, caps_.get());
        depth_ =
            std::min<guint64>(deepest_, std::max<guint64>(kMostBytes / (frame.info.size + 1), 8));
        gst_app_src_set_max_buffers(source, depth_);
    }
    pushed_++;
    const bool displaces = leaks_ && waiting() >= depth_;
    if (gst_app_src_push_buffer(source, frame.buffer.release()) == GST_FLOW_FLUSHING || displaces)
        dropped_++;
}

void FrameSrc::markLive()
{
    g_object_set(element(), "is-live", TRUE, nullptr);
}

uint64_t FrameSrc::waiting() const
{
    return gst_app_src_get_current_level_buffers(GST_APP_SRC(element()));
}

void FrameSrc::end()
{
    gst_app_src_end_of_stream(GST_APP_SRC(element()));
}

} // namespace nnpipe::app
