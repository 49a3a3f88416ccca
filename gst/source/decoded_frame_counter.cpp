#include "gst/source/decoded_frame_counter.h"

#include <gst/video/gstvideodecoder.h>

#include "gst/source/stream_position.h"

namespace nnpipe {

namespace {

constexpr const char *kCounterKey = "nnpipe-frame-counter";
/* A coded frame this small only says that the last one is repeated, and a decoder may drop it. */
constexpr gsize kLargestPlaceholder = 8;

/* FFmpeg's decoders can be told to leave out some kinds of frame. */
bool isSetToSkip(GstObject *decoder)
{
    const GParamSpec *spec =
        g_object_class_find_property(G_OBJECT_GET_CLASS(decoder), "skip-frame");
    int kinds = 0;
    if (spec && G_IS_PARAM_SPEC_ENUM(spec))
        g_object_get(decoder, "skip-frame", &kinds, nullptr);
    return kinds != 0;
}

} // namespace

void DecodedFrameCounter::attach(GstElement *element, Scope scope)
{
    if (!GST_IS_VIDEO_DECODER(element) || of(element))
        return;
    auto *counter = new DecodedFrameCounter(scope);
    g_object_set_data_full(G_OBJECT(element), kCounterKey, counter,
                           [](gpointer own) { delete static_cast<DecodedFrameCounter *>(own); });

    const auto note = [](GstPad *pad, GstPadProbeInfo *probe, gpointer data) noexcept {
        auto &self = *static_cast<DecodedFrameCounter *>(data);
        if (!(probe->type & GST_PAD_PROBE_TYPE_BUFFER))
            self.noteEvent(pad, GST_PAD_PROBE_INFO_EVENT(probe));
        else if (GST_PAD_IS_SINK(pad))
            self.noteCoded(pad, GST_PAD_PROBE_INFO_BUFFER(probe));
        else
            self.noteDecoded(pad, GST_PAD_PROBE_INFO_BUFFER(probe));
        return GST_PAD_PROBE_OK;
    };
    const auto kinds = static_cast<GstPadProbeType>(
        GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_BOTH | GST_PAD_PROBE_TYPE_EVENT_FLUSH);
    for (GstPad *pad : {GST_VIDEO_DECODER_SINK_PAD(element), GST_VIDEO_DECODER_SRC_PAD(element)})
        gst_pad_add_probe(pad, kinds, note, counter, nullptr);
}

DecodedFrameCounter *DecodedFrameCounter::of(GstElement *element)
{
    return static_cast<DecodedFrameCounter *>(g_object_get_data(G_OBJECT(element), kCounterKey));
}

uint64_t DecodedFrameCounter::decoded() const
{
    const std::lock_guard lock(mutex_);
    return stream_.counter.decoded();
}

uint64_t DecodedFrameCounter::streams() const
{
    const std::lock_guard lock(mutex_);
    return streams_;
}

bool DecodedFrameCounter::isUnlinked() const
{
    const std::lock_guard lock(mutex_);
    return unlinked_;
}

std::optional<FrameCounter::Loss> DecodedFrameCounter::findLoss(const ContainerState &container,
                                                                uint64_t arrived) const
{
    const std::lock_guard lock(mutex_);
    FrameCounter counter = stream_.counter;
    if (arrived < counter.decoded())
        counter.forgetPending();
    return counter.findLoss(container, stream_.duration);
}

std::string DecodedFrameCounter::describeMissingStart(const ContainerState &container) const
{
    const std::lock_guard lock(mutex_);
    return stream_.counter.describeMissingStart(container);
}

void DecodedFrameCounter::noteEvent(GstPad *pad, GstEvent *event)
{
    const GstEventType type = GST_EVENT_TYPE(event);
    GstClockTimeDiff lateness = 0;
    if (type == GST_EVENT_QOS)
        gst_event_parse_qos(event, nullptr, nullptr, &lateness, nullptr);

    const std::lock_guard lock(mutex_);
    if (GST_PAD_IS_SINK(pad) && (type == GST_EVENT_STREAM_START || type == GST_EVENT_FLUSH_STOP))
        stream_ = {};
    if (lateness > 0)
        stream_.counter.noteLate();
}

void DecodedFrameCounter::noteCoded(GstPad *pad, GstBuffer *frame)
{
    std::unique_lock lock(mutex_);
    if (!stream_.inScope) {
        lock.unlock();
        const bool inScope = scope_ == Scope::AnySource || !localFileAt(pad).empty();
        const bool skips = isSetToSkip(GST_OBJECT_PARENT(pad));
        lock.lock();
        stream_.inScope = inScope;
        if (skips)
            stream_.counter.allowSkips();
    }
    if (stream_.inScope == true && !GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_DECODE_ONLY) &&
        gst_buffer_get_size(frame) > kLargestPlaceholder)
        stream_.counter.noteCoded(streamTimeAt(pad, frame),
                                  !GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_DELTA_UNIT));
}

void DecodedFrameCounter::noteDecoded(GstPad *pad, GstBuffer *frame)
{
    const bool refused = gst_pad_get_last_flow_return(pad) == GST_FLOW_NOT_LINKED;
    std::unique_lock lock(mutex_);
    if (stream_.inScope != true)
        return;
    unlinked_ |= refused;
    stream_.counter.noteDecoded(streamTimeAt(pad, frame),
                                GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_CORRUPTED));
    if (stream_.counter.decoded() > 1)
        return;
    streams_++;
    lock.unlock();
    const std::optional<FrameCounter::Time> duration = durationAt(pad);
    lock.lock();
    stream_.duration = duration;
}

} // namespace nnpipe
