#include "app/original/packet_tap.h"

#include <map>

#include "app/runtime/element_maker.h"
#include "base/text.h"
#include "gst/source/stream_position.h"

namespace nnpipe::app {

namespace {

std::string fieldOf(const GstCaps *caps, const char *name)
{
    const char *value = gst_structure_get_string(gst_caps_get_structure(caps, 0), name);
    return toLower(value ? value : "");
}

/* For each kind of sound that Matroska holds. Null for any other stream. */
const char *depayloaderFor(const GstCaps *rtp)
{
    static const std::map<std::string, const char *> kDepayloaders = {
        {"pcma", "rtppcmadepay"},      {"pcmu", "rtppcmudepay"}, {"mpeg4-generic", "rtpmp4gdepay"},
        {"mp4a-latm", "rtpmp4adepay"}, {"opus", "rtpopusdepay"}, {"l16", "rtpL16depay"}};
    const auto found = kDepayloaders.find(fieldOf(rtp, "encoding-name"));
    return found != kDepayloaders.end() && fieldOf(rtp, "media") == "audio" ? found->second
                                                                            : nullptr;
}

/*
 * A file may begin at any keyframe, and many cameras send their parameter sets only once. The caps
 * of all but a byte stream have them.
 */
void repeatParameterSets(GstElement *element)
{
    void (*const follow)(GstPad *, GParamSpec *, gpointer) = [](GstPad *pad, GParamSpec *,
                                                                gpointer parser) noexcept {
        if (const CapsPtr caps{gst_pad_get_current_caps(pad)})
            g_object_set(parser, "config-interval", isByteStream(caps.get()) ? -1 : 0, nullptr);
    };
    if (isMadeBy(element, "h264parse") || isMadeBy(element, "h265parse"))
        g_signal_connect(ObjectPtr<GstPad>(gst_element_get_static_pad(element, "src")).get(),
                         "notify::caps", G_CALLBACK(follow), element);
}

} // namespace

void PacketTap::watchDecoders(const Pipeline &pipeline)
{
    forEachElementFromNowOn(pipeline.element(), [this](GstElement *element) {
        repeatParameterSets(element);
        if (!GST_IS_BIN(element) && isOfKind(element, "Decoder"))
            watch(element, isOfKind(element, "Audio") ? sound_ : video_);
    });
}

void PacketTap::watchVideoSink(const Pipeline &pipeline, GstElement *sink)
{
    forEachElementFromNowOn(pipeline.element(), repeatParameterSets);
    watch(sink, video_);
}

void PacketTap::watch(GstElement *element, Stream &stream)
{
    /* decodebin may try several decoders, so the first that gets data is the one. */
    struct Watch {
        Stream &stream;
        std::optional<bool> isFirst;
    };
    const auto probe = [](GstPad *pad, GstPadProbeInfo *info, gpointer data) noexcept {
        auto &own = *static_cast<Watch *>(data);
        if (!own.isFirst)
            own.isFirst = !own.stream.claimed.exchange(true);
        if (!*own.isFirst)
            return GST_PAD_PROBE_OK;
        if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
            own.stream.tap.take(pad, GST_PAD_PROBE_INFO_BUFFER(info), own.stream);
            return GST_PAD_PROBE_OK;
        }
        GstBufferList *list = GST_PAD_PROBE_INFO_BUFFER_LIST(info);
        for (guint i = 0; i < gst_buffer_list_length(list); i++)
            own.stream.tap.take(pad, gst_buffer_list_get(list, i), own.stream);
        return GST_PAD_PROBE_OK;
    };
    /* Newer depayloaders give lists. */
    const auto type =
        static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST);
    if (const ObjectPtr<GstPad> pad{gst_element_get_static_pad(element, "sink")})
        gst_pad_add_probe(pad.get(), type, probe, new Watch{stream},
                          [](gpointer own) { delete static_cast<Watch *>(own); });
}

/* The bytes are copied, since a camera may have few buffers to lend. */
void PacketTap::take(GstPad *pad, GstBuffer *buffer, Stream &stream) const
{
    const std::optional<GstSegment> segment = segmentAt(pad);
    CapsPtr caps(gst_pad_get_current_caps(pad));
    if (!segment || !caps)
        return;
    const GstClockTime time =
        gst_segment_to_running_time(&*segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
    /* A parser takes away a time that is the same as the last. */
    stream.last =
        GST_CLOCK_TIME_IS_VALID(time) ? Duration(time) : stream.last + std::chrono::milliseconds(1);
    receiver_.take({BufferPtr(gst_buffer_copy_deep(buffer)), std::move(caps), stream.last,
                    stream.isSound, connection_});
}

void PacketTap::receiveSoundOf(GstElement *source)
{
    gboolean (*const select)(GstElement *, guint, GstCaps *, gpointer) =
        [](GstElement *, guint, GstCaps *caps, gpointer self) noexcept -> gboolean {
        return static_cast<PacketTap *>(self)->selects(caps);
    };
    void (*const link)(GstElement *, GstPad *, gpointer) = [](GstElement *element, GstPad *pad,
                                                              gpointer data) noexcept {
        auto &self = *static_cast<PacketTap *>(data);
        try {
            self.addSoundBranch(element, pad);
        } catch (const Error &error) {
            self.receiver_.warn(fmt::format("Its sound is left out. {}", error.what()));
        }
    };
    g_signal_connect(source, "select-stream", G_CALLBACK(select), this);
    g_signal_connect(source, "pad-added", G_CALLBACK(link), this);
}

bool PacketTap::selects(const GstCaps *rtp) const
{
    const std::string media = fieldOf(rtp, "media");
    if (media == "audio" && !depayloaderFor(rtp))
        receiver_.warn(
            fmt::format("Its sound is left out, since that is {}. Set the camera to AAC, "
                        "G.711 or Opus.",
                        fieldOf(rtp, "encoding-name")));
    return media == "video" || depayloaderFor(rtp);
}

void PacketTap::addSoundBranch(GstElement *source, GstPad *pad)
{
    const CapsPtr offered(gst_pad_query_caps(pad, nullptr));
    const char *name =
        gst_caps_get_size(offered.get()) > 0 ? depayloaderFor(offered.get()) : nullptr;
    if (!name)
        return;
    const ObjectPtr<GstElement> depayloader = makeElement({name});
    const ObjectPtr<GstElement> sink =
        makeElement({"fakesink", {{"sync", "false"}, {"async", "false"}}});
    gst_bin_add_many(GST_BIN(GST_OBJECT_PARENT(source)), depayloader.get(), sink.get(), nullptr);
    linkElements(depayloader.get(), sink.get());
    watch(sink.get(), sound_);
    gst_element_sync_state_with_parent(sink.get());
    gst_element_sync_state_with_parent(depayloader.get());
    gst_pad_link(pad,
                 ObjectPtr<GstPad>(gst_element_get_static_pad(depayloader.get(), "sink")).get());
}

} // namespace nnpipe::app
