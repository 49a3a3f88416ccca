#include "gst/common/memory_caps.h"

#include <array>
#include <map>
#include <string_view>

namespace nnpipe {

namespace {

constexpr const char *kDmaBufFeature = "memory:DMABuf";
constexpr const char *kGlFeature = "memory:GLMemory";

/* DRM names the parts of a little-endian word from the top, and GStreamer the bytes in order. */
const char *formatOfFourcc(const char *fourcc)
{
    static const std::map<std::string_view, const char *> kFormats = {
        {"NV12", "NV12"}, {"NV21", "NV21"}, {"YU12", "I420"},     {"YV12", "YV12"},
        {"YUYV", "YUY2"}, {"UYVY", "UYVY"}, {"YVYU", "YVYU"},     {"YU16", "Y42B"},
        {"NV16", "NV16"}, {"NV61", "NV61"}, {"YU24", "Y444"},     {"NV24", "NV24"},
        {"XR24", "BGRx"}, {"XB24", "RGBx"}, {"BX24", "xRGB"},     {"RX24", "xBGR"},
        {"AR24", "BGRA"}, {"AB24", "RGBA"}, {"BA24", "ARGB"},     {"RA24", "ABGR"},
        {"BG24", "RGB"},  {"RG24", "BGR"},  {"P010", "P010_10LE"}};
    const auto found = kFormats.find(fourcc ? fourcc : "");
    return found == kFormats.end() ? nullptr : found->second;
}

MemoryKind kindOf(const GstCapsFeatures *features)
{
    if (!features || gst_caps_features_is_any(features))
        return MemoryKind::System;
    return gst_caps_features_contains(features, kDmaBufFeature) ? MemoryKind::DmaBuf
           : gst_caps_features_contains(features, kGlFeature)   ? MemoryKind::Gl
                                                                : MemoryKind::System;
}

CapsPtr partOf(const GstCaps *caps, bool system)
{
    CapsPtr part(gst_caps_new_empty());
    for (guint i = 0; i < gst_caps_get_size(caps); i++) {
        if ((kindOf(gst_caps_get_features(caps, i)) == MemoryKind::System) == system)
            gst_caps_append(part.get(), gst_caps_copy_nth(caps, i));
    }
    return part;
}

} // namespace

MemoryKind memoryOf(const GstCaps *caps)
{
    return kindOf(gst_caps_get_features(caps, 0));
}

bool readVideoInfo(const GstCaps *caps, GstVideoInfo &info)
{
    const CapsPtr plain = copiedToSystem(caps);
    return gst_caps_is_fixed(plain.get()) && gst_video_info_from_caps(&info, plain.get());
}

CapsPtr copiedToSystem(const GstCaps *caps)
{
    GstCaps *copied = gst_caps_new_empty();
    for (guint i = 0; i < gst_caps_get_size(caps); i++) {
        GstStructure *fields = gst_structure_copy(gst_caps_get_structure(caps, i));
        if (g_strcmp0(gst_structure_get_string(fields, "format"), "DMA_DRM") == 0) {
            gst_structure_remove_field(fields, "format");
            if (const char *format = formatOfFourcc(gst_structure_get_string(fields, "drm-format")))
                gst_structure_set(fields, "format", G_TYPE_STRING, format, nullptr);
        }
        gst_structure_remove_fields(fields, "drm-format", "texture-target", nullptr);
        copied = gst_caps_merge_structure(copied, fields);
    }
    return CapsPtr(copied);
}

CapsPtr inDeviceMemory(const GstCaps *caps)
{
    GstCaps *all = gst_caps_new_empty();
    for (const char *feature : {kDmaBufFeature, kGlFeature}) {
        for (guint i = 0; i < gst_caps_get_size(caps); i++) {
            GstStructure *fields = gst_structure_copy(gst_caps_get_structure(caps, i));
            gst_structure_remove_fields(fields, "format", "colorimetry", "chroma-site", nullptr);
            all =
                gst_caps_merge_structure_full(all, fields, gst_caps_features_from_string(feature));
        }
    }
    return CapsPtr(all);
}

CapsPtr systemPartOf(const GstCaps *caps)
{
    return partOf(caps, true);
}

CapsPtr devicePartOf(const GstCaps *caps)
{
    return partOf(caps, false);
}

CapsPtr offerUpstream(GstCaps *possible, GstCaps *filter)
{
    if (!filter)
        return CapsPtr(gst_caps_ref(possible));
    CapsPtr common(gst_caps_intersect_full(filter, possible, GST_CAPS_INTERSECT_FIRST));
    CapsPtr system = systemPartOf(common.get());
    return std::move(gst_caps_is_empty(system.get()) ? common : system);
}

} // namespace nnpipe
