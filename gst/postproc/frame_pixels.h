#pragma once

#include <atomic>
#include <optional>

#include "gst/common/cached_copy.h"
#include "gst/common/memory_caps.h"
#include "gst/postproc/dma_heap.h"

namespace nnpipe {

/* Gives a buffer pixels of its own, from a pool, if it shares them or they are read-only. */
class FrameCopier
{
public:
    /* It counts each copy in `copies`. */
    explicit FrameCopier(std::atomic<uint64_t> &copies) : copies_(copies) {}

    /* What the caps promise downstream. A copy is made in the same. */
    void setMemory(MemoryKind memory) { memory_ = memory; }
    MemoryPool &pool() { return pool_; }

    void makeWritable(GstBuffer *frame);
    /* Has the frame take the changes of its cached copy. */
    void store(GstBuffer *frame, CachedCopy &copy);

private:
    std::atomic<uint64_t> &copies_;
    MemoryKind memory_ = MemoryKind::System;
    MemoryPool pool_;
    std::optional<DmaHeap> heap_;
};

/*
 * A writable buffer's pixels, which are mapped only when a step asks for them. Those of a device
 * are a cached copy, whose changes reach the frame at unmap().
 */
class FramePixels
{
public:
    FramePixels(const GstVideoInfo &info, GstBuffer *buffer, FrameCopier &copier)
        : info_(info), buffer_(buffer), copier_(copier)
    {
    }

    VideoFrame &read();
    /* These may move the pixels, so what read() gave earlier is no longer valid. */
    VideoFrame &write();
    /* Only the rows of the parts that `findParts` gives may be read or changed. */
    VideoFrame &writeParts(const std::function<std::vector<Rect>()> &findParts);
    /* For a caller that writes every pixel before it reads any. */
    VideoFrame &overwrite();
    void unmap();

private:
    /* Null for a frame in ordinary memory. */
    CachedCopy *cachedCopy();
    VideoFrame &mapCopy();

    const GstVideoInfo &info_;
    GstBuffer *buffer_;
    FrameCopier &copier_;
    CachedCopy *copy_ = nullptr;
    std::optional<VideoFrame> mapped_;
    bool writable_ = false;
};

} // namespace nnpipe
