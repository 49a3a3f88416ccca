#include "tools/support/picture_pipeline.h"

#include <array>

#include <gst/app/app.h>
#include <gst/video/video.h>

#include "config/keys.h"
#include "gst/elements.h"
#include "gst/meta/metas.h"
#include "tools/support/command.h"

namespace nnpipe {

namespace {

/* GStreamer's own parser would pass over a spelling that only we know, such as "centre". */
void setProperty(GstElement *element, const Key &key, const std::string &text)
{
    Description parsed;
    key.assign(parsed, valueOf(key, text));
    if (key.type == Key::Type::Map) {
        const StructurePtr options(gst_structure_new_empty("options"));
        for (const auto &[name, value] : valueOf(key, text).entries)
            gst_structure_set(options.get(), name.c_str(), G_TYPE_STRING, value.c_str(), nullptr);
        g_object_set(element, key.name, options.get(), nullptr);
        return;
    }
    const Setting<std::string> usual = key.show(parsed);
    if (usual)
        gst_util_set_object_arg(G_OBJECT(element), key.name,
                                key.type == Key::Type::Text ? text.c_str() : usual->c_str());
}

} // namespace

PicturePipeline::PicturePipeline(const std::string &model, const std::vector<std::string> &settings)
{
    gst_init(nullptr, nullptr);
    registerElements(nullptr);
    pipeline_.reset(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr))));
    source_ = add("appsrc");
    const std::array elements = {add("nnpreproc"), add("nninfer"), add("nnpostproc")};
    sink_ = add("appsink");

    g_object_set(source_, "format", GST_FORMAT_TIME, nullptr);
    g_object_set(sink_, "sync", FALSE, "enable-last-sample", FALSE, nullptr);
    setProperty(elements[1], *findKey("model"), model);
    /* An image with no result would lower the score without a warning. */
    setProperty(elements[1], *findKey("max-restarts"), "0");
    setProperty(elements[2], *findKey("draw"), "false");
    /* The pictures have nothing to do with each other, whatever a description says. */
    setProperty(elements[1], *findKey("mode"), "every-frame");
    setProperty(elements[2], *findKey("track"), "false");
    for (const char *name : {"zones", "lines", "ignore", "ground", "blur", "results"})
        setProperty(elements[2], *findKey(name), "none");
    setProperty(elements[2], *findKey("publish"), "frames");
    for (const std::string &setting : settings) {
        const auto [name, text] = splitSetting(setting);
        const Key &key = *findKey(name);
        setProperty(elements.at(static_cast<size_t>(key.section)), key, text);
    }
    gst_element_link_many(source_, elements[0], elements[1], elements[2], sink_, nullptr);
    gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
}

PicturePipeline::~PicturePipeline()
{
    gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
}

GstElement *PicturePipeline::add(const char *factory)
{
    GstElement *element = gst_element_factory_make(factory, nullptr);
    if (!element)
        throw Error(ErrorKind::Pipeline,
                    "GStreamer has no element '{}'. Install gstreamer1.0-plugins-base.", factory);
    gst_bin_add(GST_BIN(pipeline_.get()), element);
    return element;
}

void PicturePipeline::push(const Picture &picture)
{
    GstVideoInfo info;
    gst_video_info_set_format(&info, GST_VIDEO_FORMAT_RGB, picture.size.width, picture.size.height);
    const BufferPtr buffer(gst_buffer_new_allocate(nullptr, info.size, nullptr));
    const size_t rowBytes = size_t{3} * picture.size.width;
    for (size_t y = 0; y < static_cast<size_t>(picture.size.height); y++)
        gst_buffer_fill(buffer.get(), y * info.stride[0], &picture.rgb[y * rowBytes], rowBytes);
    const CapsPtr caps(gst_video_info_to_caps(&info));
    const MiniObjectPtr<GstSample> sample(
        gst_sample_new(buffer.get(), caps.get(), nullptr, nullptr));
    gst_app_src_push_sample(GST_APP_SRC(source_), sample.get());
}

std::shared_ptr<const FrameResults> PicturePipeline::pull()
{
    constexpr GstClockTime kBusInterval = 50 * GST_MSECOND;
    for (;;) {
        const bool ended = gst_app_sink_is_eos(GST_APP_SINK(sink_));
        const MiniObjectPtr<GstSample> sample(
            gst_app_sink_try_pull_sample(GST_APP_SINK(sink_), kBusInterval));
        readBus();
        if (sample) {
            return ResultsMeta::get(gst_sample_get_buffer(sample.get())).payload;
        }
        if (ended)
            throw Error(ErrorKind::Pipeline,
                        "The pipeline stopped without a reason. Run again with GST_DEBUG=3.");
    }
}

void PicturePipeline::readBus()
{
    const ObjectPtr<GstBus> bus(gst_element_get_bus(pipeline_.get()));
    const auto wanted =
        static_cast<GstMessageType>(GST_MESSAGE_ERROR | GST_MESSAGE_WARNING | GST_MESSAGE_INFO);
    while (const MessagePtr message{gst_bus_pop_filtered(bus.get(), wanted)}) {
        GError *failure = nullptr;
        gst_structure_get(gst_message_get_structure(message.get()), "gerror", G_TYPE_ERROR,
                          &failure, nullptr);
        const Handle<GError, g_error_free> error(failure);
        if (GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_ERROR)
            throw Error(ErrorKind::Pipeline, "{}", error->message);
        remark(error->message);
    }
}

} // namespace nnpipe
