#include "gst/source/trimmed_mp4.h"

#include <atomic>
#include <new>

#include <fmt/format.h>

#include "gst/common/post_error.h"
#include "gst/source/stream_position.h"
#include "integrity/movie_duration.h"

namespace nnpipe {

namespace {

/* In nanoseconds, or 0 until the header has been changed. The demuxer owns it. */
using TrueDuration = std::atomic<gint64>;

GstPadProbeReturn lengthenMovie(GstPad *pad, GstPadProbeInfo *probe, gpointer stated) noexcept
{
    /* The header has been read once there are pads. A demuxer may be used again without them. */
    if (GST_PAD_PARENT(pad)->numsrcpads > 0)
        return GST_PAD_PROBE_OK;
    GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER(probe);
    GstMapInfo map;
    if (!buffer || !gst_buffer_map(buffer, &map, GST_MAP_READ))
        return GST_PAD_PROBE_OK;
    const std::optional<MovieDuration> found = MovieDuration::ofTrimmedMovie({map.data, map.size});
    gst_buffer_unmap(buffer, &map);
    if (buffer->offset == 0)
        *static_cast<TrueDuration *>(stated) = 0;
    if (!found)
        return GST_PAD_PROBE_OK;

    probe->data = buffer = gst_buffer_make_writable(buffer);
    if (gst_buffer_map(buffer, &map, GST_MAP_READWRITE)) {
        found->lengthen({map.data, map.size});
        gst_buffer_unmap(buffer, &map);
        *static_cast<TrueDuration *>(stated) =
            std::chrono::round<std::chrono::nanoseconds>(found->stated).count();
    }
    return GST_PAD_PROBE_OK;
}

GstPadProbeReturn correctDuration(GstPad *, GstPadProbeInfo *probe, gpointer stated) noexcept
{
    GstQuery *query = GST_PAD_PROBE_INFO_QUERY(probe);
    GstFormat format = GST_FORMAT_UNDEFINED;
    if (GST_QUERY_TYPE(query) == GST_QUERY_DURATION)
        gst_query_parse_duration(query, &format, nullptr);
    const gint64 duration = *static_cast<TrueDuration *>(stated);
    if (format != GST_FORMAT_TIME || duration == 0)
        return GST_PAD_PROBE_OK;
    gst_query_set_duration(query, format, duration);
    return GST_PAD_PROBE_HANDLED;
}

/* A seek from the end would start beyond it. */
GstPadProbeReturn correctSeek(GstPad *, GstPadProbeInfo *probe, gpointer stated) noexcept
{
    GstEvent *event = GST_PAD_PROBE_INFO_EVENT(probe);
    const gint64 duration = *static_cast<TrueDuration *>(stated);
    if (GST_EVENT_TYPE(event) != GST_EVENT_SEEK || duration == 0)
        return GST_PAD_PROBE_OK;
    struct Place {
        GstSeekType type;
        gint64 time;
    } start = {}, stop = {};
    double rate = 1;
    GstFormat format = GST_FORMAT_UNDEFINED;
    GstSeekFlags flags = GST_SEEK_FLAG_NONE;
    gst_event_parse_seek(event, &rate, &format, &flags, &start.type, &start.time, &stop.type,
                         &stop.time);
    if (rate < 0 && !(flags & GST_SEEK_FLAG_INSTANT_RATE_CHANGE) &&
        (stop.type == GST_SEEK_TYPE_NONE || (stop.type == GST_SEEK_TYPE_SET && stop.time == -1)))
        stop = {GST_SEEK_TYPE_END, 0};
    /* Forwards, a stop at the true end would bring the early end back. */
    const bool fromEnd =
        start.type == GST_SEEK_TYPE_END || (rate < 0 && stop.type == GST_SEEK_TYPE_END);
    if (format != GST_FORMAT_TIME || !fromEnd)
        return GST_PAD_PROBE_OK;
    for (Place *place : {&start, &stop}) {
        if (place->type == GST_SEEK_TYPE_END)
            *place = {GST_SEEK_TYPE_SET, std::max<gint64>(duration + place->time, 0)};
    }
    const EventPtr given(event);
    probe->data = event =
        gst_event_new_seek(rate, format, flags, start.type, start.time, stop.type, stop.time);
    gst_event_set_seqnum(event, gst_event_get_seqnum(given.get()));
    return GST_PAD_PROBE_OK;
}

/* What has left a video pad of the demuxer. It belongs to the streaming thread. */
struct SentFrames {
    GstClockTime end = 0;
    GstClockTime period = 0;
    bool sought = false;
};

void reportEarlyEnd(GstPad *pad, const SentFrames &sent)
{
    /* An edit may end between frames, and B-frames that are shown later need not be sent. */
    constexpr GstClockTime kSlack = 3;
    const std::optional<GstSegment> segment = segmentAt(pad);
    if (!segment || sent.sought || sent.period == 0 || !GST_CLOCK_TIME_IS_VALID(segment->stop) ||
        segment->start <= kSlack * sent.period)
        return;
    const GstClockTime length = segment->stop - segment->start;
    /* Before that time, something else has ended the stream. */
    if (std::max(sent.end + sent.period, segment->start) < length ||
        sent.end + kSlack * sent.period >= segment->stop)
        return;
    const GstClockTime missing = segment->stop - std::max(sent.end, segment->start);
    const std::string text =
        fmt::format("This MP4 file is trimmed by an edit list, and qtdemux leaves out about {} of "
                    "its {} frames. Read it from a local file, or encode it again.",
                    missing / sent.period, length / sent.period);
    postError(GST_PAD_PARENT(pad), GST_STREAM_ERROR, GST_STREAM_ERROR_DEMUX, text.c_str());
}

GstPadProbeReturn noteSent(GstPad *pad, GstPadProbeInfo *probe, gpointer data) noexcept
{
    SentFrames &sent = *static_cast<SentFrames *>(data);
    if (probe->type & GST_PAD_PROBE_TYPE_BUFFER) {
        const GstBuffer &frame = *GST_PAD_PROBE_INFO_BUFFER(probe);
        if (GST_BUFFER_PTS_IS_VALID(&frame) && GST_BUFFER_DURATION_IS_VALID(&frame)) {
            sent.end = std::max(sent.end, frame.pts + frame.duration);
            sent.period = frame.duration;
        }
    } else if (GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(probe)) == GST_EVENT_FLUSH_STOP) {
        sent.sought = true;
    } else if (GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(probe)) == GST_EVENT_EOS) {
        reportEarlyEnd(pad, sent);
    }
    return GST_PAD_PROBE_OK;
}

void watchPad(GstElement *, GstPad *pad, gpointer stated) noexcept
{
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_QUERY_UPSTREAM, correctDuration, stated, nullptr);
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_UPSTREAM, correctSeek, stated, nullptr);
    const auto kinds = static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BUFFER |
                                                    GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM |
                                                    GST_PAD_PROBE_TYPE_EVENT_FLUSH);
    if (*static_cast<TrueDuration *>(stated) != 0 ||
        !g_str_has_prefix(GST_OBJECT_NAME(pad), "video"))
        return;
    if (auto *sent = new (std::nothrow) SentFrames)
        gst_pad_add_probe(pad, kinds, noteSent, sent,
                          [](gpointer own) { delete static_cast<SentFrames *>(own); });
}

} // namespace

void readTrimmedMp4Whole(GstElement *qtdemux)
{
    auto *stated = new TrueDuration(0);
    g_signal_connect_data(
        qtdemux, "pad-added", G_CALLBACK(watchPad), stated,
        [](gpointer own, GClosure *) { delete static_cast<TrueDuration *>(own); }, GConnectFlags());
    gst_pad_add_probe(ObjectPtr<GstPad>(gst_element_get_static_pad(qtdemux, "sink")).get(),
                      GST_PAD_PROBE_TYPE_BUFFER, lengthenMovie, stated, nullptr);
}

} // namespace nnpipe
