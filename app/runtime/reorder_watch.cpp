#include "app/runtime/reorder_watch.h"

#include <array>
#include <optional>

#include "gst/common/bin_elements.h"

namespace nnpipe::app {

namespace {

/* The RTP clock of every video format. Sound never steps back. */
constexpr int kTicksPerMillisecond = 90;
/* A larger step back is a new start of the sender. */
constexpr int kLargestStepMilliseconds = 1500;

/* It belongs to the pad's streaming thread. */
struct ReorderWatch {
    std::optional<uint32_t> latest;
    int largestStep = 0;
};

GstPadProbeReturn notePacket(GstPad *pad, GstPadProbeInfo *probe, gpointer data) noexcept
{
    auto &watch = *static_cast<ReorderWatch *>(data);
    std::array<uint8_t, 4> field = {};
    gst_buffer_extract(GST_PAD_PROBE_INFO_BUFFER(probe), 4, field.data(), field.size());
    const uint32_t timestamp = GST_READ_UINT32_BE(field.data());
    const int step =
        static_cast<int32_t>(watch.latest.value_or(timestamp) - timestamp) / kTicksPerMillisecond;
    if (step <= 0 || step > kLargestStepMilliseconds) {
        watch.latest = timestamp;
    } else if (step > watch.largestStep) {
        /* The frame is late by the step, and by as much again for the time until it was sent. */
        guint latency = 0;
        g_object_get(GST_PAD_PARENT(pad), "latency", &latency, nullptr);
        g_object_set(GST_PAD_PARENT(pad), "latency", latency + 2 * (step - watch.largestStep),
                     nullptr);
        watch.largestStep = step;
    }
    return GST_PAD_PROBE_OK;
}

} // namespace

void watchReordering(GstElement *element)
{
    if (!isMadeBy(element, "rtpjitterbuffer") || !markOnce(element, "nnpipe-watches-reordering"))
        return;
    gst_pad_add_probe(ObjectPtr<GstPad>(gst_element_get_static_pad(element, "sink")).get(),
                      GST_PAD_PROBE_TYPE_BUFFER, notePacket, new ReorderWatch,
                      [](gpointer own) { delete static_cast<ReorderWatch *>(own); });
}

} // namespace nnpipe::app
