#include "app/runtime/context.h"

#include "gst/common/handles.h"

namespace nnpipe::app {

namespace {

CapsPtr departureClock()
{
    static GstStaticCaps reference = GST_STATIC_CAPS("timestamp/x-nnpipe-departure");
    return CapsPtr(gst_static_caps_get(&reference));
}

int64_t now()
{
    return Duration(Clock::now().time_since_epoch()).count();
}

} // namespace

void FlowStats::markDeparture(GstBuffer *buffer)
{
    gst_buffer_add_reference_timestamp_meta(buffer, departureClock().get(), now(),
                                            GST_CLOCK_TIME_NONE);
}

void FlowStats::countArrival(GstBuffer *buffer, const Context &context)
{
    if (const auto *meta = gst_buffer_get_reference_timestamp_meta(buffer, departureClock().get()))
        latency += now() - static_cast<int64_t>(meta->timestamp);
    if (++frames == kFramesThatShowSuccess)
        context.loop.wake();
    context.noteFrameMoved();
}

} // namespace nnpipe::app
