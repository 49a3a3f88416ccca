#include "app/runtime/delay_gate.h"

namespace nnpipe::app {

void DelayGate::guard(FrameSrc &frameSrc)
{
    frameSrc_ = &frameSrc;
    const auto probe = [](GstPad *, GstPadProbeInfo *info, gpointer self) noexcept {
        return static_cast<DelayGate *>(self)->admit(GST_PAD_PROBE_INFO_BUFFER(info))
                   ? GST_PAD_PROBE_OK
                   : GST_PAD_PROBE_DROP;
    };
    gst_pad_add_probe(
        ObjectPtr<GstPad>(gst_element_get_static_pad(frameSrc.element(), "src")).get(),
        GST_PAD_PROBE_TYPE_BUFFER, probe, this, nullptr);
}

bool DelayGate::admit(GstBuffer *buffer)
{
    const Duration captured(GST_BUFFER_PTS(buffer));
    std::unique_lock lock(mutex_);
    if (closed_)
        return false;
    while (holdsBack_ && !limit_.hasRoom(context_.now()) && !closed_)
        departed_.wait_until(lock, context_.began + limit_.latestRoom());
    if (limit_.isStale(captured, context_.now()) && frameSrc_->waiting() > 0) {
        frameSrc_->countDropped();
        return false;
    }
    limit_.enter(captured, context_.now());
    return true;
}

void DelayGate::close()
{
    const std::lock_guard lock(mutex_);
    closed_ = true;
    departed_.notify_one();
}

void DelayGate::noteDeparture(const Frame &frame)
{
    const std::lock_guard lock(mutex_);
    limit_.leave(frame.time(), context_.now());
    departed_.notify_one();
}

} // namespace nnpipe::app
