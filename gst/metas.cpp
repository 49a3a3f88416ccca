#include "metas.h"

#include <array>

#include <gst/video/video.h>

#include "handles.h"

namespace nnpipe {

namespace {

template <typename Payload>
struct RawMeta {
    GstMeta parent;
    Rider<Payload> rider;

    static RawMeta *from(GstMeta *meta) { return reinterpret_cast<RawMeta *>(meta); }
};

template <typename Payload>
constexpr const char *kName =
    std::is_same_v<Payload, FrameWork> ? "GstNnpipeInferenceMeta" : "GstNnpipeResultsMeta";

template <typename Payload>
gboolean transformMeta(GstBuffer *to, GstMeta *meta, GstBuffer *, GQuark type, gpointer data)
{
    Rider<Payload> rider = RawMeta<Payload>::from(meta)->rider;
    if (GST_VIDEO_META_TRANSFORM_IS_SCALE(type)) {
        const auto *scale = static_cast<const GstVideoMetaTransform *>(data);
        const auto boxOf = [](const GstVideoInfo *info) {
            return Box::of({0, 0, info->width, info->height});
        };
        rider.place =
            Transform::between(boxOf(scale->in_info), boxOf(scale->out_info)).apply(rider.place);
    } else if (!GST_META_TRANSFORM_IS_COPY(type)) {
        return FALSE;
    }
    Meta<Payload>::set(to, std::move(rider));
    return TRUE;
}

template <typename Payload>
const GstMetaInfo *registerMeta()
{
    /* With these tags, elements that crop or flip drop the meta rather than let it be wrong. */
    std::array<const char *, 4> tags = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                        GST_META_TAG_VIDEO_ORIENTATION_STR, nullptr};
    const StringPtr api(g_strconcat(kName<Payload>, "API", nullptr));
    return gst_meta_register(
        gst_meta_api_type_register(api.get(), tags.data()), kName<Payload>,
        sizeof(RawMeta<Payload>),
        [](GstMeta *meta, gpointer, GstBuffer *) -> gboolean {
            std::construct_at(&RawMeta<Payload>::from(meta)->rider);
            return TRUE;
        },
        [](GstMeta *meta, GstBuffer *) { std::destroy_at(&RawMeta<Payload>::from(meta)->rider); },
        transformMeta<Payload>);
}

template <typename Payload>
const GstMetaInfo *metaInfo()
{
    static const GstMetaInfo *const kInfo = registerMeta<Payload>();
    return kInfo;
}

template <typename Payload>
GstMeta *findMeta(GstBuffer *buffer)
{
    return gst_buffer_get_meta(buffer, metaInfo<Payload>()->api);
}

} // namespace

template <typename Payload>
Rider<Payload> Meta<Payload>::get(GstBuffer *buffer)
{
    GstMeta *meta = findMeta<Payload>(buffer);
    return meta ? RawMeta<Payload>::from(meta)->rider : Rider<Payload>();
}

template <typename Payload>
void Meta<Payload>::set(GstBuffer *buffer, Rider<Payload> rider)
{
    GstMeta *meta = findMeta<Payload>(buffer);
    if (!meta)
        meta = gst_buffer_add_meta(buffer, metaInfo<Payload>(), nullptr);
    RawMeta<Payload>::from(meta)->rider = std::move(rider);
}

template <typename Payload>
void Meta<Payload>::remove(GstBuffer *buffer)
{
    if (GstMeta *meta = findMeta<Payload>(buffer))
        gst_buffer_remove_meta(buffer, meta);
}

template class Meta<FrameWork>;
template class Meta<Results>;

} // namespace nnpipe
