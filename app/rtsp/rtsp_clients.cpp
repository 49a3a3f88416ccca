#include "app/rtsp/rtsp_clients.h"

#include <algorithm>
#include <cstdlib>

#include "gst/common/handles.h"

namespace nnpipe::app {

namespace {

ObjectPtr<GstElement> elementAt(GWeakRef &reference)
{
    return ObjectPtr<GstElement>(static_cast<GstElement *>(g_weak_ref_get(&reference)));
}

/* Unset until its pipeline plays. */
std::optional<GstClockTimeDiff> runningTimeOf(const ObjectPtr<GstElement> &source)
{
    if (!source || GST_STATE(source.get()) != GST_STATE_PLAYING)
        return std::nullopt;
    const GstClockTime time = gst_element_get_current_running_time(source.get());
    return GST_CLOCK_TIME_IS_VALID(time) ? std::optional(static_cast<GstClockTimeDiff>(time))
                                         : std::nullopt;
}

} // namespace

void RtspClients::add(GstElement *source)
{
    const std::lock_guard lock(mutex_);
    clients_.emplace_back(source);
}

bool RtspClients::isEmpty()
{
    const std::lock_guard lock(mutex_);
    clients_.remove_if([](Client &client) { return !elementAt(client.source); });
    return clients_.empty();
}

bool RtspClients::takeKeyframeRequest()
{
    const std::lock_guard lock(mutex_);
    bool asks = false;
    for (Client &client : clients_)
        asks |= runningTimeOf(elementAt(client.source)) && !std::exchange(client.hasAsked, true);
    return asks;
}

void RtspClients::distribute(GstSample *sample)
{
    const std::lock_guard lock(mutex_);
    for (Client &client : clients_)
        client.send(sample);
}

void RtspClients::Client::send(GstSample *sample)
{
    constexpr guint64 kLargestBacklog = 2 << 20;
    constexpr GstClockTimeDiff kLargestDrift = GST_SECOND;
    const ObjectPtr<GstElement> element = elementAt(source);
    const std::optional<GstClockTimeDiff> now = runningTimeOf(element);
    GstBuffer *frame = gst_sample_get_buffer(sample);
    if (!now || gst_app_src_get_current_level_bytes(GST_APP_SRC(element.get())) > kLargestBacklog) {
        awaitsKeyframe = true;
        return;
    }
    awaitsKeyframe = awaitsKeyframe && GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_DELTA_UNIT);
    if (awaitsKeyframe)
        return;

    const auto time = static_cast<GstClockTimeDiff>(GST_BUFFER_PTS(frame));
    if (!offset || std::abs(time + *offset - *now) > kLargestDrift)
        offset = *now - time;
    const MiniObjectPtr<GstBuffer> own(gst_buffer_copy(frame));
    GST_BUFFER_PTS(own.get()) = std::max<GstClockTimeDiff>(0, time + *offset);
    GST_BUFFER_DTS(own.get()) = GST_CLOCK_TIME_NONE;
    const MiniObjectPtr<GstSample> stamped(
        gst_sample_new(own.get(), gst_sample_get_caps(sample), nullptr, nullptr));
    gst_app_src_push_sample(GST_APP_SRC(element.get()), stamped.get());
}

} // namespace nnpipe::app
