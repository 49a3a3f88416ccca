#include "metas.h"

namespace nnpipe {

namespace {

template <typename Payload>
const GstMetaInfo *metaInfo()
{
    return nnpipe_private_get_meta_info(std::is_same_v<Payload, Results>);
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
