/* A meta can be registered only once in a process, so the plugin gets its two from this library. */

#include <array>

#include <gst/video/video.h>

#include "gst/common/handles.h"
#include "gst/meta/metas.h"
#include "gst/meta/scalers.h"

namespace nnpipe {

namespace {

/* From the old frame's pixels to the new one's. */
struct Resizing {
    Transform transform;
    Size frame;
};

Box boxOf(const GstVideoInfo &info)
{
    return Box::of(Size{info.width, info.height});
}

/* Nothing for a change that results cannot follow, such as a flip. */
std::optional<Resizing> resizingOf(GQuark type, gpointer data, const BorderingScalers *scalers)
{
    if (GST_VIDEO_META_TRANSFORM_IS_SCALE(type)) {
        const auto &scale = *static_cast<const GstVideoMetaTransform *>(data);
        const Box picture = scalers && scalers->contains(scale)
                                ? Box::of(BorderingScalers::pictureOf(scale))
                                : boxOf(*scale.out_info);
        return Resizing{Transform::between(boxOf(*scale.in_info), picture),
                        {scale.out_info->width, scale.out_info->height}};
    }
#if GST_CHECK_VERSION(1, 28, 0)
    if (GST_VIDEO_META_TRANSFORM_IS_MATRIX(type)) {
        const auto &change = *static_cast<const GstVideoMetaTransformMatrix *>(data);
        const auto &m = change.matrix;
        if (m[0][0] <= 0 || m[1][1] <= 0 || m[0][1] != 0 || m[1][0] != 0 || m[2][0] != 0 ||
            m[2][1] != 0)
            return std::nullopt;
        const GstVideoRectangle &from = change.in_rectangle;
        const GstVideoRectangle &to = change.out_rectangle;
        return Resizing{{m[0][0], m[1][1], to.x + m[0][2] - m[0][0] * from.x,
                         to.y + m[1][2] - m[1][1] * from.y},
                        {change.out_info->width, change.out_info->height}};
    }
#endif
    return std::nullopt;
}

template <typename Payload>
gboolean transformPayload(GstBuffer *to, GstMeta *meta, GstBuffer *, GQuark type,
                          gpointer data) noexcept
{
    MetaPayload<Payload> carried = RawMeta<Payload>::from(meta)->carried;
    if (!GST_META_TRANSFORM_IS_COPY(type)) {
        const std::optional<Resizing> resizing = resizingOf(type, data, carried.scalers.get());
        if (!resizing)
            return FALSE;
        carried.place = resizing->transform.apply(carried.place);
        carried.frame = resizing->frame;
    }
    if constexpr (std::is_same_v<Payload, FrameResults>) {
        /* A compositor brings the results of each of its inputs. */
        const MetaPayload<FrameResults> other = ResultsMeta::get(to);
        if (other.payload && !GST_META_TRANSFORM_IS_COPY(type) &&
            (other.payload != carried.payload || other.place != carried.place)) {
            FrameResults both = other.payload->movedTo(carried.frame, other.place);
            both.add(carried.payload->movedTo(carried.frame, carried.place));
            carried = {std::make_shared<const FrameResults>(std::move(both)),
                       Box::of(carried.frame), carried.frame, 0, carried.scalers};
        }
    }
    Meta<Payload>::set(to, std::move(carried));
    return TRUE;
}

template <typename Payload>
const GstMetaInfo *registerMeta(const char *name)
{
    /* With these tags, elements that crop or flip drop the meta rather than let it be wrong. */
    std::array<const char *, 4> tags = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                        GST_META_TAG_VIDEO_ORIENTATION_STR, nullptr};
    const StringPtr api(g_strconcat(name, "API", nullptr));
    return gst_meta_register(
        gst_meta_api_type_register(api.get(), tags.data()), name, sizeof(RawMeta<Payload>),
        [](GstMeta *meta, gpointer, GstBuffer *) -> gboolean {
            std::construct_at(&RawMeta<Payload>::from(meta)->carried);
            return TRUE;
        },
        [](GstMeta *meta, GstBuffer *) { std::destroy_at(&RawMeta<Payload>::from(meta)->carried); },
        transformPayload<Payload>);
}

} // namespace

} // namespace nnpipe

const GstMetaInfo *nnpipe_private_get_meta_info(gboolean ofResults)
{
    static const std::array kInfos = {
        nnpipe::registerMeta<nnpipe::InferenceMetaData>("GstNnpipeInferenceMeta"),
        nnpipe::registerMeta<nnpipe::FrameResults>("GstNnpipeResultsMeta")};
    return kInfos[ofResults ? 1 : 0];
}
