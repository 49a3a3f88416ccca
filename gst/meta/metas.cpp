#include "gst/meta/metas.h"

namespace nnpipe {

namespace {

template <typename Payload>
const GstMetaInfo *metaInfo()
{
    return nnpipe_private_get_meta_info(std::is_same_v<Payload, FrameResults>);
}

template <typename Payload>
GstMeta *findMeta(GstBuffer *buffer)
{
    return gst_buffer_get_meta(buffer, metaInfo<Payload>()->api);
}

} // namespace

template <typename Payload>
MetaPayload<Payload> Meta<Payload>::get(GstBuffer *buffer)
{
    GstMeta *meta = findMeta<Payload>(buffer);
    return meta ? RawMeta<Payload>::from(meta)->carried : MetaPayload<Payload>();
}

template <typename Payload>
void Meta<Payload>::set(GstBuffer *buffer, MetaPayload<Payload> carried)
{
    GstMeta *meta = findMeta<Payload>(buffer);
    if (!meta)
        meta = gst_buffer_add_meta(buffer, metaInfo<Payload>(), nullptr);
    RawMeta<Payload>::from(meta)->carried = std::move(carried);
}

template <typename Payload>
void Meta<Payload>::remove(GstBuffer *buffer)
{
    if (GstMeta *meta = findMeta<Payload>(buffer))
        gst_buffer_remove_meta(buffer, meta);
}

template class Meta<InferenceMetaData>;
template class Meta<FrameResults>;

} // namespace nnpipe
