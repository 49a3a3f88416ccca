#include "gst/common/liveness.h"

#include "gst/common/handles.h"

namespace nnpipe {

std::optional<bool> hasLiveSource(GstPad *sink)
{
    const QueryPtr query(gst_query_new_latency());
    if (!gst_pad_peer_query(sink, query.get()))
        return std::nullopt;
    gboolean live = FALSE;
    gst_query_parse_latency(query.get(), &live, nullptr, nullptr);
    return live;
}

std::chrono::system_clock::time_point captureTime(GstElement *element, GstPad *sink,
                                                  GstBuffer *frame)
{
    const ObjectPtr<GstClock> clock(gst_element_get_clock(element));
    const EventPtr event(gst_pad_get_sticky_event(sink, GST_EVENT_SEGMENT, 0));
    const GstSegment *segment = nullptr;
    if (event)
        gst_event_parse_segment(event.get(), &segment);

    GstClockTimeDiff age = 0;
    if (clock && segment && segment->format == GST_FORMAT_TIME) {
        const GstClockTime running =
            gst_segment_to_running_time(segment, GST_FORMAT_TIME, GST_BUFFER_PTS(frame));
        if (GST_CLOCK_TIME_IS_VALID(running))
            age = GST_CLOCK_DIFF(gst_element_get_base_time(element) + running,
                                 gst_clock_get_time(clock.get()));
    }
    return std::chrono::system_clock::now() -
           std::chrono::nanoseconds(std::max<GstClockTimeDiff>(age, 0));
}

} // namespace nnpipe
