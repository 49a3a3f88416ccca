#include "gst/source/stream_position.h"

#include <algorithm>

namespace nnpipe {

namespace {

/* Nothing for GST_CLOCK_TIME_NONE, and for a time so large that sums with it could overflow. */
std::optional<FrameCounter::Time> plausibleTime(GstClockTime time)
{
    return time < G_MAXINT64 / 4 ? std::optional(FrameCounter::Time(time)) : std::nullopt;
}

bool queryUpstream(GstPad *pad, GstQuery *query)
{
    return GST_PAD_IS_SINK(pad) ? gst_pad_peer_query(pad, query) : gst_pad_query(pad, query);
}

} // namespace

Path localFileAt(GstPad *pad)
{
    const QueryPtr query(gst_query_new_uri());
    char *given = nullptr;
    if (queryUpstream(pad, query.get()))
        gst_query_parse_uri(query.get(), &given);
    const StringPtr uri(given);
    const StringPtr name(uri ? g_filename_from_uri(uri.get(), nullptr, nullptr) : nullptr);
    return name && isFile(name.get()) ? name.get() : "";
}

std::optional<GstSegment> segmentAt(GstPad *pad)
{
    const EventPtr event(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
    GstSegment segment = {};
    if (event)
        gst_event_copy_segment(event.get(), &segment);
    return segment.format == GST_FORMAT_TIME ? std::optional(segment) : std::nullopt;
}

std::optional<FrameCounter::Time> streamTimeAt(GstPad *pad, GstBuffer *frame)
{
    const std::optional<GstSegment> segment = segmentAt(pad);
    if (!segment || frame->pts >= segment->stop)
        return std::nullopt;
    return plausibleTime(gst_segment_to_stream_time(&*segment, GST_FORMAT_TIME, frame->pts));
}

/* The file's is that of its longest track, but in MP4 the video's segment has its own end. */
std::optional<FrameCounter::Time> durationAt(GstPad *pad)
{
    const QueryPtr query(gst_query_new_duration(GST_FORMAT_TIME));
    gint64 whole = 0;
    if (queryUpstream(pad, query.get()))
        gst_query_parse_duration(query.get(), nullptr, &whole);
    if (whole <= 0)
        return std::nullopt;
    const std::optional<GstSegment> segment = segmentAt(pad);
    return plausibleTime(std::min<guint64>(
        whole, segment ? gst_segment_to_stream_time(&*segment, GST_FORMAT_TIME, segment->stop)
                       : GST_CLOCK_TIME_NONE));
}

std::optional<FrameCounter::Time> statedLengthOf(GstElement *element)
{
    const auto ask = [](GstElement *, GstPad *pad, gpointer longest) noexcept -> gboolean {
        if (gint64 length = 0; gst_pad_query_duration(pad, GST_FORMAT_TIME, &length))
            *static_cast<gint64 *>(longest) = std::max(*static_cast<gint64 *>(longest), length);
        return TRUE;
    };
    gint64 longest = 0;
    gst_element_foreach_src_pad(element, ask, &longest);
    return longest > 0 ? plausibleTime(longest) : std::nullopt;
}

} // namespace nnpipe
