#include "app/runtime/delay_gate.h"

namespace nnpipe::app {

namespace {

bool isFlushing(GstPad *pad)
{
    GST_OBJECT_LOCK(pad);
    const bool flushing = GST_PAD_IS_FLUSHING(pad);
    GST_OBJECT_UNLOCK(pad);
    return flushing;
}

} // namespace

void DelayGate::guard(FrameSrc &frameSrc)
{
    frameSrc_ = &frameSrc;
    const auto probe = [](GstPad *pad, GstPadProbeInfo *info, gpointer self) noexcept {
        return static_cast<DelayGate *>(self)->admit(pad, GST_PAD_PROBE_INFO_BUFFER(info))
                   ? GST_PAD_PROBE_OK
                   : GST_PAD_PROBE_DROP;
    };
    gst_pad_add_probe(
        ObjectPtr<GstPad>(gst_element_get_static_pad(frameSrc.element(), "src")).get(),
        GST_PAD_PROBE_TYPE_BUFFER, probe, this, nullptr);
}

bool DelayGate::admit(GstPad *pad, GstBuffer *buffer)
{
    const Duration captured(GST_BUFFER_PTS(buffer));
    std::unique_lock lock(mutex_);
    while (holdsBack_ && !limit_.hasRoom(context_.now()) && !isFlushing(pad))
        departed_.wait_for(lock, std::chrono::milliseconds(50));
    if (limit_.isStale(captured, context_.now()) && frameSrc_->waiting() > 0) {
        frameSrc_->countDropped();
        return false;
    }
    limit_.enter(captured, context_.now());
    return true;
}

void DelayGate::noteDeparture(const Frame &frame)
{
    const std::lock_guard lock(mutex_);
    limit_.leave(frame.time(), context_.now());
    departed_.notify_one();
}

} // namespace nnpipe::app
