#include "gst/preproc/format_errors.h"

#include <utility>

#include <fmt/core.h>

#include "gst/common/bin_elements.h"
#include "gst/common/post_error.h"
#include "gst/source/upstream.h"

namespace nnpipe {

namespace {

std::string elementsToInsert(const GstCaps *caps)
{
    const GstStructure *structure = gst_caps_get_structure(caps, 0);
    const GstCapsFeatures *features = gst_caps_get_features(caps, 0);
    if (gst_structure_has_name(structure, "video/x-bayer"))
        return "bayer2rgb";
    if (!gst_structure_has_name(structure, "video/x-raw"))
        return "decodebin";
    for (const auto &[feature, elements] : {std::pair("memory:GLMemory", "glcolorconvert"),
                                            {"memory:NVMM", "nvvidconv"},
                                            {"memory:CUDAMemory", "cudadownload"},
                                            {"memory:VAMemory", "vapostproc"},
                                            {"memory:VASurface", "vaapipostproc"},
                                            {"memory:DMABuf", "glupload ! glcolorconvert"}}) {
        if (gst_caps_features_contains(features, feature))
            return elements;
    }
    const char *interlacing = gst_structure_get_string(structure, "interlace-mode");
    return g_strcmp0(interlacing, "alternate") == 0 ? "deinterlace" : "videoconvert";
}

void reportIfRefused(GstElement *nnpreproc, const GstCaps *caps)
{
    const ObjectPtr<GstPad> sink(gst_element_get_static_pad(nnpreproc, "sink"));
    if (!gst_caps_is_fixed(caps) ||
        gst_caps_can_intersect(caps, CapsPtr(gst_pad_get_pad_template_caps(sink.get())).get()))
        return;
    const GstStructure *structure = gst_caps_get_structure(caps, 0);
    const char *layout = gst_structure_get_string(structure, "drm-format");
    const char *format = layout ? layout : gst_structure_get_string(structure, "format");
    const StringPtr features(gst_caps_features_to_string(gst_caps_get_features(caps, 0)));
    const bool plain = g_str_equal(features.get(), GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY);
    const std::string text = fmt::format(
        "{} cannot take {}{}{}. Put '{}' before it.", GST_OBJECT_NAME(nnpreproc),
        gst_structure_get_name(structure), format ? fmt::format(" in the format {}", format) : "",
        plain ? "" : fmt::format(" with {}", features.get()), elementsToInsert(caps));
    postError(nnpreproc, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, text.c_str());
}

/* Whether a link is missing before it, and nothing on the way would take these caps. */
bool waitsInVain(GstElement *nnpreproc, GstCaps *caps)
{
    const FeedingElements feeding(nnpreproc);
    const ObjectPtr<GstPad> first(
        gst_element_get_static_pad(feeding.elements.back().get(), "sink"));
    return !feeding.complete && first &&
           !gst_caps_can_intersect(caps, CapsPtr(gst_pad_query_caps(first.get(), nullptr)).get());
}

gboolean checkDecodedPad(GstElement *decoder, GstPad *pad, gpointer) noexcept
{
    const CapsPtr caps(gst_pad_get_current_caps(pad));
    if (gst_pad_is_linked(pad) || !caps ||
        !gst_structure_has_name(gst_caps_get_structure(caps.get(), 0), "video/x-raw"))
        return TRUE;
    forEachElement(GST_ELEMENT(topLevelOf(decoder).get()), [&](GstElement *element) {
        if (isMadeBy(element, "nnpreproc") && waitsInVain(element, caps.get()))
            reportIfRefused(element, caps.get());
    });
    return TRUE;
}

void checkDecodedPads(GstElement *decoder, gpointer) noexcept
{
    gst_element_foreach_src_pad(decoder, checkDecodedPad, nullptr);
}

} // namespace

/* A probe sees the event before the pad refuses it. */
void explainRefusedCaps(GstPad *sink)
{
    const auto check = [](GstPad *pad, GstPadProbeInfo *probe, gpointer last) noexcept {
        GstEvent *event = GST_PAD_PROBE_INFO_EVENT(probe);
        GstCaps *caps = nullptr;
        /* A decoder offers the same event again for each frame. */
        const guint32 number = gst_event_get_seqnum(event);
        if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS &&
            std::exchange(*static_cast<guint32 *>(last), number) != number) {
            gst_event_parse_caps(event, &caps);
            reportIfRefused(GST_PAD_PARENT(pad), caps);
        }
        return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(sink, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, check, g_new0(guint32, 1), g_free);
}

void explainRefusedDecoders(GstElement *nnpreproc)
{
    const ObjectPtr<GstObject> pipeline = topLevelOf(nnpreproc);
    if (!GST_IS_BIN(pipeline.get()) || !markOnce(pipeline.get(), "nnpipe-explains-formats"))
        return;
    forEachElementFromNowOn(GST_ELEMENT(pipeline.get()), [](GstElement *element) {
        if (isMadeBy(element, "decodebin") || isMadeBy(element, "uridecodebin"))
            g_signal_connect_after(element, "no-more-pads", G_CALLBACK(checkDecodedPads), nullptr);
    });
}

} // namespace nnpipe
