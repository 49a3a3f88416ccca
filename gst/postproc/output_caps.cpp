#include "gst/postproc/output_caps.h"

#include <array>
#include <tuple>

#include "gst/common/memory_caps.h"
#include "gst/postproc/depth_reducer.h"

namespace nnpipe {

namespace {

constexpr const char *kRatio = "pixel-aspect-ratio";
constexpr const char *kInterlacing = "interlace-mode";

enum class Freedom { None, Format, FormatAndSize };
constexpr std::array kFreedoms = {Freedom::None, Freedom::Format, Freedom::FormatAndSize};

CapsPtr loosened(const GstCaps *caps, Freedom freedom)
{
    CapsPtr result(gst_caps_copy(caps));
    for (guint i = 0; i < gst_caps_get_size(result.get()); i++) {
        GstStructure *structure = gst_caps_get_structure(result.get(), i);
        if (freedom != Freedom::None)
            gst_structure_remove_fields(structure, "format", "colorimetry", "chroma-site", nullptr);
        if (freedom == Freedom::FormatAndSize)
            gst_structure_remove_fields(structure, "width", "height", kRatio, nullptr);
    }
    return result;
}

/* Less is better: first what the picture loses, then what the conversion costs. */
auto lossOf(const GstVideoFormatInfo &from, const GstStructure *to)
{
    const char *name = gst_structure_get_string(to, "format");
    const GstVideoFormatInfo &info =
        *gst_video_format_get_info(name ? gst_video_format_from_string(name) : from.format);
    return std::tuple(info.format != from.format, info.n_components < 3 && from.n_components >= 3,
                      info.depth[0]<from.depth[0], info.w_sub[1]> from.w_sub[1] ||
                          info.h_sub[1] > from.h_sub[1],
                      GST_VIDEO_FORMAT_INFO_IS_YUV(&info) != GST_VIDEO_FORMAT_INFO_IS_YUV(&from));
}

StructurePtr withBestFormat(const GstVideoInfo &input, CapsPtr candidates)
{
    const CapsPtr each(gst_caps_normalize(candidates.release()));
    const GstStructure *best = gst_caps_get_structure(each.get(), 0);
    for (guint i = 1; i < gst_caps_get_size(each.get()); i++) {
        const GstStructure *structure = gst_caps_get_structure(each.get(), i);
        if (lossOf(*input.finfo, structure) < lossOf(*input.finfo, best))
            best = structure;
    }
    return StructurePtr(gst_structure_copy(best));
}

int fixateInt(GstStructure *structure, const char *field, int wanted)
{
    if (!gst_structure_has_field(structure, field))
        gst_structure_set(structure, field, G_TYPE_INT, wanted, nullptr);
    gst_structure_fixate_field_nearest_int(structure, field, wanted);
    gst_structure_get_int(structure, field, &wanted);
    return wanted;
}

/* Keeps the picture's shape as far as the sink allows. The converter adds borders for the rest. */
void fixateSize(const GstVideoInfo &input, GstStructure *output)
{
    int numerator = input.par_n;
    int denominator = input.par_d;
    if (!gst_structure_has_field(output, kRatio))
        gst_structure_set(output, kRatio, GST_TYPE_FRACTION, numerator, denominator, nullptr);
    gst_structure_fixate_field_nearest_fraction(output, kRatio, numerator, denominator);
    gst_structure_get_fraction(output, kRatio, &numerator, &denominator);

    const double shape = static_cast<double>(input.width) * input.par_n * denominator /
                         (static_cast<double>(input.height) * input.par_d * numerator);
    const auto rounded = [](double value) {
        return static_cast<int>(CLAMP(value + 0.5, 1, 32768));
    };

    /* The width decides the height, unless the height is the tighter limit. */
    const StructurePtr trial(gst_structure_copy(output));
    const int nearestHeight = fixateInt(trial.get(), "height", input.height);
    const int width = fixateInt(output, "width", rounded(nearestHeight * shape));
    fixateInt(output, "height",
              width == rounded(nearestHeight * shape) ? nearestHeight : rounded(width / shape));
}

CapsPtr alternativesTo(const GstCaps *caps)
{
    GstCaps *all = gst_caps_new_empty();
    for (const Freedom freedom : kFreedoms)
        all = gst_caps_merge(all, loosened(caps, freedom).release());
    return CapsPtr(all);
}

CapsPtr chooseInSystemMemory(const GstCaps *input, GstCaps *offered)
{
    GstVideoInfo info;
    if (!gst_video_info_from_caps(&info, input))
        return CapsPtr(gst_caps_new_empty());

    for (const Freedom freedom : kFreedoms) {
        CapsPtr candidates(gst_caps_intersect_full(offered, loosened(input, freedom).get(),
                                                   GST_CAPS_INTERSECT_FIRST));
        if (gst_caps_is_empty(candidates.get()))
            continue;

        StructurePtr output = withBestFormat(info, std::move(candidates));
        if (freedom == Freedom::FormatAndSize)
            fixateSize(info, output.get());
        /* What the input's caps leave to a default must not become the first of a sink's list. */
        if (gst_structure_has_field(output.get(), kRatio))
            gst_structure_fixate_field_nearest_fraction(output.get(), kRatio, info.par_n,
                                                        info.par_d);
        if (gst_structure_has_field(output.get(), kInterlacing))
            gst_structure_fixate_field_string(
                output.get(), kInterlacing,
                gst_video_interlace_mode_to_string(info.interlace_mode));
        return CapsPtr(gst_caps_fixate(gst_caps_new_full(output.release(), nullptr)));
    }
    return CapsPtr(gst_caps_new_empty());
}

} // namespace

CapsPtr outputsFor(const GstCaps *input)
{
    CapsPtr copies = alternativesTo(DepthReducer::reduced(copiedToSystem(input).get()).get());
    return CapsPtr(gst_caps_merge(copies.release(), devicePartOf(input).release()));
}

CapsPtr inputsFor(const GstCaps *output)
{
    CapsPtr inSystem = alternativesTo(systemPartOf(output).get());
    CapsPtr toCopy = inDeviceMemory(inSystem.get());
    return CapsPtr(gst_caps_merge(
        gst_caps_merge(inSystem.release(), devicePartOf(output).release()), toCopy.release()));
}

CapsPtr withOverlayFeature(const GstCaps *caps)
{
    CapsPtr marked(gst_caps_copy(caps));
    gst_caps_features_add(gst_caps_get_features(marked.get(), 0),
                          GST_CAPS_FEATURE_META_GST_VIDEO_OVERLAY_COMPOSITION);
    return marked;
}

bool asksForOverlay(GstPad *source, GstCaps *marked)
{
    const CapsPtr offered(gst_pad_peer_query_caps(source, nullptr));
    for (guint i = 0; i < gst_caps_get_size(offered.get()); i++) {
        if (!gst_caps_features_is_any(gst_caps_get_features(offered.get(), i)) &&
            gst_caps_can_intersect(CapsPtr(gst_caps_copy_nth(offered.get(), i)).get(), marked))
            return true;
    }
    return false;
}

CapsPtr chooseNearest(GstCaps *input, GstCaps *offered)
{
    if (memoryOf(input) != MemoryKind::System && gst_caps_can_intersect(input, offered))
        return CapsPtr(gst_caps_ref(input));
    return chooseInSystemMemory(DepthReducer::reduced(copiedToSystem(input).get()).get(), offered);
}

} // namespace nnpipe
