#include "app/runtime/decode_limiter.h"

#include <gst/video/gstvideodecoder.h>

#include "schedule/rate_limiter.h"

namespace nnpipe::app {

namespace {

/*
 * If keyframes come often enough, only those are decoded. The frames between them are held until
 * the next one, so that they can still be decoded if that is late or if more frames are wanted.
 */
class DecodeLimiter
{
public:
    explicit DecodeLimiter(const FrameDemand &demand) : demand_(demand) {}

    void noteCaps(const GstCaps *caps)
    {
        const GstStructure *fields = gst_caps_get_structure(caps, 0);
        const std::string_view kind = gst_structure_get_name(fields);
        int frames = 0;
        int seconds = 0;
        gst_structure_get_fraction(fields, "framerate", &frames, &seconds);
        const std::lock_guard lock(mutex_);
        /* Only for these is it sure that the keyframes are marked. */
        marksKeyframes_ = kind == "video/x-h264" || kind == "video/x-h265" || kind == "image/jpeg";
        if (frames > 0 && seconds > 0)
            period_ = Duration(GST_SECOND) * seconds / frames;
    }

    /* Whether the packet is to be decoded, after those that are put into `first`. */
    bool admit(GstBuffer *packet, std::vector<BufferPtr> &first)
    {
        constexpr size_t kMostHeld = 1000;
        const bool isKeyframe = !GST_BUFFER_FLAG_IS_SET(packet, GST_BUFFER_FLAG_DELTA_UNIT);
        const Duration time(GST_BUFFER_PTS(packet));
        const bool timed = GST_BUFFER_PTS_IS_VALID(packet);
        const Duration interval = wantedInterval();
        const std::lock_guard lock(mutex_);
        if (isKeyframe)
            held_.clear();
        if (isKeyframe && timed)
            noteKeyframe(time);

        const bool skips = marksKeyframes_ && timed && keyframeInterval_ &&
                           *keyframeInterval_ <= interval + period_ / 2 && interval > Duration();
        if (skips && !open_ && held_.size() < kMostHeld &&
            !limiter_.isDue(isKeyframe ? time : time - *keyframeInterval_, period_)) {
            held_.emplace_back(gst_buffer_copy_deep(packet));
            skipped_ = true;
            return false;
        }
        /* A decoder may give a frame only once it has had the next ones. */
        if (std::exchange(skipped_, false) && timed) {
            earliest_ = time;
            open_ = true;
        }
        first = std::exchange(held_, {});
        return true;
    }

    bool isWanted(GstBuffer *frame)
    {
        const Duration time(GST_BUFFER_PTS(frame));
        const Duration interval = wantedInterval();
        const std::lock_guard lock(mutex_);
        if (!GST_BUFFER_PTS_IS_VALID(frame))
            return true;
        if (time < lastGiven_ - std::chrono::seconds(1))
            limiter_.reset();
        else if (time < earliest_ || (interval > Duration() && !limiter_.isDue(time, period_)))
            return false;
        if (interval > Duration())
            limiter_.take(time, period_, interval);
        else
            limiter_.reset();
        lastGiven_ = time;
        earliest_ = {};
        open_ = false;
        return true;
    }

private:
    Duration wantedInterval() const
    {
        const double rate = demand_.rate();
        return rate > 0 ? RateLimiter::intervalOf(rate) : Duration();
    }

    /* One short interval, as at a change of scene, says nothing about the next. */
    void noteKeyframe(Duration time)
    {
        if (lastKeyframe_ && time < *lastKeyframe_)
            limiter_.reset();
        else if (lastKeyframe_)
            keyframeInterval_ =
                std::max(time - *lastKeyframe_, keyframeInterval_.value_or(Duration()) * 9 / 10);
        lastKeyframe_ = time;
    }

    const FrameDemand &demand_;

    /* Guards the members below it, since a hardware decoder gives its frames on another thread. */
    std::mutex mutex_;
    bool marksKeyframes_ = false;
    Duration period_ = Duration(GST_SECOND) / 30;
    RateLimiter limiter_;
    std::optional<Duration> lastKeyframe_;
    std::optional<Duration> keyframeInterval_;
    /* What has been kept from the decoder since the last keyframe. */
    std::vector<BufferPtr> held_;
    bool skipped_ = false;
    /* Packets pass until the frame of this time, or a later one, has come out. */
    bool open_ = false;
    Duration earliest_ = {};
    Duration lastGiven_ = {};
};

GstPadProbeReturn limitPackets(GstPad *pad, GstPadProbeInfo *probe, gpointer data) noexcept
{
    auto &limiter = *static_cast<DecodeLimiter *>(data);
    if (!(probe->type & GST_PAD_PROBE_TYPE_BUFFER)) {
        GstCaps *caps = nullptr;
        if (GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(probe)) == GST_EVENT_CAPS) {
            gst_event_parse_caps(GST_PAD_PROBE_INFO_EVENT(probe), &caps);
            limiter.noteCaps(caps);
        }
        return GST_PAD_PROBE_OK;
    }
    std::vector<BufferPtr> first;
    if (gst_video_decoder_get_packetized(GST_VIDEO_DECODER(GST_PAD_PARENT(pad))) &&
        !limiter.admit(GST_PAD_PROBE_INFO_BUFFER(probe), first))
        return GST_PAD_PROBE_DROP;
    /* This passes no probe a second time. A lasting failure shows with the packet itself. */
    for (BufferPtr &packet : first)
        GST_PAD_CHAINFUNC(pad)(pad, GST_OBJECT_PARENT(pad), packet.release());
    return GST_PAD_PROBE_OK;
}

GstPadProbeReturn limitFrames(GstPad *, GstPadProbeInfo *probe, gpointer limiter) noexcept
{
    return static_cast<DecodeLimiter *>(limiter)->isWanted(GST_PAD_PROBE_INFO_BUFFER(probe))
               ? GST_PAD_PROBE_OK
               : GST_PAD_PROBE_DROP;
}

} // namespace

void limitDecoding(const Pipeline &pipeline, const FrameDemand &demand)
{
    forEachElementFromNowOn(pipeline.element(), [&demand](GstElement *element) {
        constexpr const char *kKey = "nnpipe-decode-limiter";
        if (!GST_IS_VIDEO_DECODER(element) || g_object_get_data(G_OBJECT(element), kKey))
            return;
        auto *limiter = new DecodeLimiter(demand);
        g_object_set_data_full(G_OBJECT(element), kKey, limiter,
                               [](gpointer own) { delete static_cast<DecodeLimiter *>(own); });
        gst_pad_add_probe(GST_VIDEO_DECODER_SINK_PAD(element),
                          static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BUFFER |
                                                       GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM),
                          limitPackets, limiter, nullptr);
        gst_pad_add_probe(GST_VIDEO_DECODER_SRC_PAD(element), GST_PAD_PROBE_TYPE_BUFFER,
                          limitFrames, limiter, nullptr);
    });
}

} // namespace nnpipe::app
