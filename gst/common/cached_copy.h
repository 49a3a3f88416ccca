#pragma once

#include <vector>

#include "core/tensor_memory.h"
#include "gst/common/handles.h"
#include "gst/common/video_frame.h"

namespace nnpipe {

/* It goes back to the pool when it is released. The caller owns the reference. */
GstMemory *memoryFrom(MemoryPool &pool, size_t size);

/*
 * A frame's pixels in ordinary memory, with the same layout. A device's memory is often uncached,
 * and then only a copy in order is fast. Each row is read when it is first needed, and only once.
 * The copy rides on the frame as a meta, which no copy of the buffer has.
 */
class CachedCopy
{
public:
    static bool isNeededFor(GstBuffer *frame);
    /* The frame's own, which is made if it has none. The frame is writable. */
    static CachedCopy &of(const GstVideoInfo &info, GstBuffer *frame, MemoryPool &pool);
    /* Before the frame goes to an element that may change its pixels. */
    static void dropFrom(GstBuffer *frame);
    /* Whether frames from this pad reach an nnpreproc or an nnpostproc with the same pixels. */
    static bool staysValidAfter(GstPad *source);

    CachedCopy(const GstVideoInfo &info, GstBuffer *frame, MemoryPool &pool);

    GstBuffer *buffer() const { return copy_.get(); }

    /* These take whole rows of the stored image. */
    void fetch(std::span<const Rect> parts);
    void fetchAll() { fetch(std::array{Rect::of(size_)}); }
    /* For a caller that will write every pixel. */
    void skipFetching();
    void noteChanges(std::span<const Rect> parts);
    void noteChangeOfAll() { noteChanges(std::array{Rect::of(size_)}); }
    bool hasChanges() const;

    /* Writes the changed rows to the frame. */
    void storeChanges();
    /* Gives the frame memory that has all of the copy's content, in place of its own. */
    void replaceFrameMemory(GstMemory *memory);

private:
    enum class Band : uint8_t { Absent, Wanted, Same, Changed };

    std::span<Band> bandsOf(const Rect &part);
    void transfer(Band kind);

    const GstVideoInfo info_;
    /* It owns this. */
    GstBuffer *const frame_;
    const BufferPtr copy_;
    Size size_;
    std::vector<Band> bands_;
};

} // namespace nnpipe
