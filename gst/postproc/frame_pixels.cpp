#include "gst/postproc/frame_pixels.h"

#include <utility>

#include <fcntl.h>

#include <gst/allocators/gstfdmemory.h>

#include "base/error.h"

namespace nnpipe {

namespace {

/* Memory with a descriptor has no flag for how that was opened. */
bool isReadOnly(GstMemory *memory)
{
    return GST_MEMORY_IS_READONLY(memory) ||
           (gst_is_fd_memory(memory) &&
            (fcntl(gst_fd_memory_get_fd(memory), F_GETFL) & O_ACCMODE) == O_RDONLY);
}

bool hasOwnPixels(GstBuffer *frame)
{
    bool writable = gst_buffer_is_all_memory_writable(frame);
    for (guint i = 0; i < gst_buffer_n_memory(frame); i++)
        writable = writable && !isReadOnly(gst_buffer_peek_memory(frame, i));
    return writable;
}

} // namespace

/* Mapping shared pixels for writing would copy them too, but into new memory for every frame. */
void FrameCopier::makeWritable(GstBuffer *frame)
{
    if (hasOwnPixels(frame))
        return;
    copies_++;
    if (memory_ == MemoryKind::Gl) {
        for (guint i = 0; i < gst_buffer_n_memory(frame); i++) {
            GstMemory *texture = gst_memory_copy(gst_buffer_peek_memory(frame, i), 0, -1);
            if (!texture)
                throw Error(
                    ErrorKind::Pipeline,
                    "A shared GL texture cannot be copied to be drawn on or blurred. Put "
                    "'video/x-raw' after nnpostproc, which then copies it to system memory.");
            gst_buffer_replace_memory(frame, i, texture);
        }
        return;
    }

    const gsize size = gst_buffer_get_size(frame);
    GstMemory *copy = memoryFrom(pool_, size);
    GstMapInfo map;
    gst_memory_map(copy, &map, GST_MAP_WRITE);
    gst_buffer_extract(frame, 0, map.data, size);
    gst_memory_unmap(copy, &map);
    gst_buffer_replace_all_memory(frame, copy);
}

void FrameCopier::store(GstBuffer *frame, CachedCopy &copy)
{
    if (!copy.hasChanges())
        return;
    if (hasOwnPixels(frame))
        return copy.storeChanges();
    const gsize size = gst_buffer_get_size(frame);
    copy.replaceFrameMemory(memory_ == MemoryKind::DmaBuf
                                ? (heap_ ? *heap_ : heap_.emplace()).allocate(size)
                                : memoryFrom(pool_, size));
    copies_++;
    if (!CachedCopy::isNeededFor(frame))
        CachedCopy::dropFrom(frame);
}

CachedCopy *FramePixels::cachedCopy()
{
    if (!copy_ && CachedCopy::isNeededFor(buffer_))
        copy_ = &CachedCopy::of(info_, buffer_, copier_.pool());
    return copy_;
}

VideoFrame &FramePixels::mapCopy()
{
    return mapped_ ? *mapped_ : mapped_.emplace(info_, copy_->buffer(), GST_MAP_READWRITE);
}

VideoFrame &FramePixels::read()
{
    if (CachedCopy *copy = cachedCopy()) {
        copy->fetchAll();
        return mapCopy();
    }
    if (mapped_)
        return *mapped_;
    writable_ = false;
    return mapped_.emplace(info_, buffer_, GST_MAP_READ);
}

VideoFrame &FramePixels::write()
{
    if (CachedCopy *copy = cachedCopy()) {
        copy->noteChangeOfAll();
        return mapCopy();
    }
    if (mapped_ && writable_)
        return *mapped_;
    mapped_.reset();
    copier_.makeWritable(buffer_);
    writable_ = true;
    return mapped_.emplace(info_, buffer_, GST_MAP_READWRITE);
}

VideoFrame &FramePixels::writeParts(const std::function<std::vector<Rect>()> &findParts)
{
    CachedCopy *copy = cachedCopy();
    if (!copy)
        return write();
    copy->noteChanges(findParts());
    return mapCopy();
}

VideoFrame &FramePixels::overwrite()
{
    if (CachedCopy *copy = cachedCopy())
        copy->skipFetching();
    return write();
}

void FramePixels::unmap()
{
    mapped_.reset();
    if (CachedCopy *copy = std::exchange(copy_, nullptr))
        copier_.store(buffer_, *copy);
}

} // namespace nnpipe
