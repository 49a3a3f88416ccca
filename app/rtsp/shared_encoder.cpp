#include "app/rtsp/shared_encoder.h"

#include <gst/video/video.h>

#include "app/runtime/element_maker.h"

namespace nnpipe::app {

SharedEncoder::SharedEncoder(const ElementList &encoding, RtspClients &clients)
    : pipeline_(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new("rtsp-encoder"))))
{
    const ElementSpec source = {"appsrc",
                                {{"format", "time"},
                                 {"max-bytes", "0"},
                                 {"max-buffers", "2"},
                                 {"leaky-type", "downstream"}}};
    ElementList elements = encoding;
    elements += {{"appsink",
                  {{"sync", "false"},
                   {"async", "false"},
                   {"caps", "video/x-h264,stream-format=byte-stream,alignment=au"}}}};
    source_ = appendElements(pipeline_.get(), {source}, nullptr);
    sink_ = appendElements(pipeline_.get(), elements, source_);
    GstAppSinkCallbacks callbacks = {};
    callbacks.new_sample = [](GstAppSink *sink, gpointer data) noexcept {
        if (const MiniObjectPtr<GstSample> sample{gst_app_sink_pull_sample(sink)})
            static_cast<RtspClients *>(data)->distribute(sample.get());
        return GST_FLOW_OK;
    };
    gst_app_sink_set_callbacks(GST_APP_SINK(sink_), &callbacks, &clients, nullptr);
    gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
}

SharedEncoder::~SharedEncoder()
{
    gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
}

void SharedEncoder::requestKeyframe()
{
    gst_element_send_event(
        sink_, gst_video_event_new_upstream_force_key_unit(GST_CLOCK_TIME_NONE, TRUE, 0));
}

void SharedEncoder::encode(const Frame &frame)
{
    const ObjectPtr<GstBus> bus(gst_element_get_bus(pipeline_.get()));
    if (const MiniObjectPtr<GstMessage> message{
            gst_bus_pop_filtered(bus.get(), GST_MESSAGE_ERROR)}) {
        GError *failure = nullptr;
        gst_message_parse_error(message.get(), &failure, nullptr);
        throw Error(ErrorKind::Output, "its encoder has failed ({}). Set 'encoder' to another.",
                    Handle<GError, g_error_free>(failure)->message);
    }
    const MiniObjectPtr<GstSample> sample(
        gst_sample_new(frame.buffer.get(), frame.caps.get(), nullptr, nullptr));
    gst_app_src_push_sample(GST_APP_SRC(source_), sample.get());
}

} // namespace nnpipe::app
