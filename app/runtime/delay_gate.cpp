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

void DelayGate::guardUserCode(GstElement *nnpostproc, std::function<void()> noteDrop)
{
    const auto probe = [](GstPad *pad, GstPadProbeInfo *info, gpointer data) noexcept {
        UserCode &code = *static_cast<UserCode *>(data);
        if (GST_PAD_IS_SRC(pad))
            code.last.cost = code.gate.context_.now() - code.last.began;
        else if (!code.gate.admit(code, GST_PAD_PROBE_INFO_BUFFER(info)))
            return GST_PAD_PROBE_DROP;
        return GST_PAD_PROBE_OK;
    };
    userCode_.push_back({*this, std::move(noteDrop)});
    for (const char *pad : {"sink", "src"})
        gst_pad_add_probe(ObjectPtr<GstPad>(gst_element_get_static_pad(nnpostproc, pad)).get(),
                          GST_PAD_PROBE_TYPE_BUFFER, probe, &userCode_.back(), nullptr);
}

bool DelayGate::admit(UserCode &code, GstBuffer *buffer)
{
    const Duration captured(GST_BUFFER_PTS(buffer));
    const Duration now = context_.now();
    const std::lock_guard lock(mutex_);
    if (!limit_.givesWayAt(code.last, captured, now)) {
        code.last.began = now;
        return true;
    }
    limit_.drop(captured);
    departed_.notify_one();
    frameSrc_->countDropped();
    code.noteDrop();
    return false;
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
