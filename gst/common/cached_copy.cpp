#include "gst/common/cached_copy.h"

#include <cstring>

#include <gst/allocators/gstdmabuf.h>

#include "gst/common/bin_elements.h"

namespace nnpipe {

namespace {

constexpr int kBandRows = 16;

struct CopyMeta {
    GstMeta parent;
    CachedCopy *copy;
};

const GstMetaInfo *copyMetaInfo()
{
    static std::array<const char *, 2> tags = {GST_META_TAG_MEMORY_STR};
    static const GstMetaInfo *const kInfo = gst_meta_register(
        gst_meta_api_type_register("NnpipeCachedCopyMetaAPI", tags.data()), "NnpipeCachedCopyMeta",
        sizeof(CopyMeta),
        [](GstMeta *meta, gpointer copy, GstBuffer *) -> gboolean {
            reinterpret_cast<CopyMeta *>(meta)->copy = static_cast<CachedCopy *>(copy);
            return TRUE;
        },
        [](GstMeta *meta, GstBuffer *) { delete reinterpret_cast<CopyMeta *>(meta)->copy; },
        nullptr);
    return kInfo;
}

/* `top` and `bottom` are rows of the picture. */
void copyRows(const GstVideoFrame &from, GstVideoFrame &to, guint plane, int top, int bottom)
{
    std::array<int, GST_VIDEO_MAX_COMPONENTS> components = {};
    gst_video_format_info_component(from.info.finfo, plane, components.data());
    int bytes = 0;
    for (const int i : components) {
        if (i >= 0)
            bytes = std::max(bytes, static_cast<int>(GST_VIDEO_FRAME_COMP_POFFSET(&from, i)) +
                                        (GST_VIDEO_FRAME_COMP_WIDTH(&from, i) - 1) *
                                            GST_VIDEO_FRAME_COMP_PSTRIDE(&from, i) +
                                        (GST_VIDEO_FRAME_COMP_DEPTH(&from, i) > 8 ? 2 : 1));
    }
    const ptrdiff_t stride = GST_VIDEO_FRAME_PLANE_STRIDE(&from, plane);
    const int shift = static_cast<int>(from.info.finfo->h_sub[components[0]]);
    const int first = top >> shift;
    const int last = (bottom - 1) >> shift;
    const ptrdiff_t start = std::min(first * stride, last * stride);
    std::memcpy(static_cast<uint8_t *>(to.data[plane]) + start,
                static_cast<const uint8_t *>(from.data[plane]) + start,
                (last - first) * std::abs(stride) + bytes);
}

} // namespace

GstMemory *memoryFrom(MemoryPool &pool, size_t size)
{
    using Owner = std::shared_ptr<TensorMemory>;
    auto owner = std::make_unique<Owner>(pool.acquire(size));
    uint8_t *bytes = (*owner)->data();
    return gst_memory_new_wrapped(GstMemoryFlags(), bytes, size, 0, size, owner.release(),
                                  [](gpointer own) { delete static_cast<Owner *>(own); });
}

/* The last two are the mappings of a V4L2 device and of kmssink. */
bool CachedCopy::isNeededFor(GstBuffer *frame)
{
    GstMemory *memory = gst_buffer_n_memory(frame) > 0 ? gst_buffer_peek_memory(frame, 0) : nullptr;
    return memory && (gst_is_dmabuf_memory(memory) || gst_memory_is_type(memory, "V4l2Memory") ||
                      gst_memory_is_type(memory, "KMSMemory"));
}

CachedCopy &CachedCopy::of(const GstVideoInfo &info, GstBuffer *frame, MemoryPool &pool)
{
    GstMeta *meta = gst_buffer_get_meta(frame, copyMetaInfo()->api);
    if (!meta)
        meta = gst_buffer_add_meta(frame, copyMetaInfo(), new CachedCopy(info, frame, pool));
    return *reinterpret_cast<CopyMeta *>(meta)->copy;
}

void CachedCopy::dropFrom(GstBuffer *frame)
{
    if (GstMeta *meta = gst_buffer_get_meta(frame, copyMetaInfo()->api))
        gst_buffer_remove_meta(frame, meta);
}

bool CachedCopy::staysValidAfter(GstPad *source)
{
    const ObjectPtr<GstPad> peer(gst_pad_get_peer(source));
    const ObjectPtr<GstElement> next(peer ? gst_pad_get_parent_element(peer.get()) : nullptr);
    if (next && (isMadeBy(next.get(), "queue") || isMadeBy(next.get(), "nninfer")))
        return staysValidAfter(
            ObjectPtr<GstPad>(gst_element_get_static_pad(next.get(), "src")).get());
    return next && (isMadeBy(next.get(), "nnpreproc") || isMadeBy(next.get(), "nnpostproc"));
}

CachedCopy::CachedCopy(const GstVideoInfo &info, GstBuffer *frame, MemoryPool &pool)
    : info_(info), frame_(frame), copy_(gst_buffer_new()), size_(sizeOf(info))
{
    gst_buffer_append_memory(buffer(), memoryFrom(pool, gst_buffer_get_size(frame)));
    if (GstVideoMeta *meta = gst_buffer_get_video_meta(frame)) {
        size_ = {static_cast<int>(std::min<guint>(meta->width, G_MAXUINT16)),
                 static_cast<int>(std::min<guint>(meta->height, G_MAXUINT16))};
        gst_buffer_add_video_meta_full(buffer(), meta->flags, GST_VIDEO_INFO_FORMAT(&info),
                                       meta->width, meta->height, meta->n_planes, meta->offset,
                                       meta->stride);
    }
    if (const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta(frame)) {
        GstVideoCropMeta *same = gst_buffer_add_video_crop_meta(buffer());
        *same = {same->meta, crop->x, crop->y, crop->width, crop->height};
    }
    bands_.resize((size_.height + kBandRows - 1) / kBandRows);
}

std::span<CachedCopy::Band> CachedCopy::bandsOf(const Rect &part)
{
    const Rect rows = part.intersected(Rect::of(size_));
    if (rows.empty())
        return {};
    return {bands_.begin() + rows.y / kBandRows,
            bands_.begin() + (rows.bottom() - 1) / kBandRows + 1};
}

/* Wanted bands come from the frame, and changed ones go to it, each in the order of its memory. */
void CachedCopy::transfer(Band kind)
{
    if (std::ranges::count(bands_, kind) == 0)
        return;
    const bool reads = kind == Band::Wanted;
    VideoFrame device(info_, frame_, reads ? GST_MAP_READ : GST_MAP_WRITE);
    VideoFrame cached(info_, buffer(), GST_MAP_READWRITE);
    for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(&info_); plane++) {
        for (const Band &band : bands_) {
            const int top = static_cast<int>(&band - bands_.data()) * kBandRows;
            if (band == kind)
                copyRows(*(reads ? device : cached).raw(), *(reads ? cached : device).raw(), plane,
                         top, std::min(top + kBandRows, size_.height));
        }
    }
    std::ranges::replace(bands_, kind, Band::Same);
}

void CachedCopy::fetch(std::span<const Rect> parts)
{
    for (const Rect &part : parts)
        std::ranges::replace(bandsOf(part), Band::Absent, Band::Wanted);
    transfer(Band::Wanted);
}

void CachedCopy::skipFetching()
{
    std::ranges::replace(bands_, Band::Absent, Band::Same);
}

void CachedCopy::noteChanges(std::span<const Rect> parts)
{
    fetch(parts);
    for (const Rect &part : parts)
        std::ranges::fill(bandsOf(part), Band::Changed);
}

bool CachedCopy::hasChanges() const
{
    return std::ranges::count(bands_, Band::Changed) > 0;
}

void CachedCopy::storeChanges()
{
    transfer(Band::Changed);
}

void CachedCopy::replaceFrameMemory(GstMemory *memory)
{
    MiniObjectPtr<GstMemory> owned(memory);
    fetchAll();
    gst_buffer_replace_all_memory(frame_, owned.release());
    std::ranges::fill(bands_, Band::Changed);
    storeChanges();
}

} // namespace nnpipe
