#pragma once

#include <mutex>

#include "gst/common/handles.h"
#include "integrity/frame_counter.h"

namespace nnpipe {

/*
 * Counts the frames that go into a video decoder and those that come out. The decoder owns it, and
 * it is thread-safe.
 */
class DecodedFrameCounter
{
public:
    enum class Scope {
        AnySource,
        /* Other sources may never end, so nothing is kept of them. */
        LocalFiles,
    };

    /* Does nothing to an element that is no video decoder, or that has a counter. */
    static void attach(GstElement *element, Scope scope);
    /* Null if it has none. */
    static DecodedFrameCounter *of(GstElement *element);

    uint64_t decoded() const;
    /* How many streams it has decoded, one after another. */
    uint64_t streams() const;
    /* Whether nothing is linked to take its frames. That shows from the second frame on. */
    bool isUnlinked() const;
    /*
     * At the end of the stream. Nothing if the video is whole. If fewer frames have `arrived` than
     * were decoded, an element on the way may have ended the stream early.
     */
    std::optional<FrameCounter::Loss> findLoss(const ContainerState &container,
                                               uint64_t arrived = UINT64_MAX) const;
    std::string describeMissingStart(const ContainerState &container) const;

private:
    struct Stream {
        /* Unset until the first frame. */
        std::optional<bool> inScope;
        FrameCounter counter;
        std::optional<FrameCounter::Time> duration;
    };

    explicit DecodedFrameCounter(Scope scope) : scope_(scope) {}

    void noteEvent(GstPad *pad, GstEvent *event);
    void noteCoded(GstPad *pad, GstBuffer *frame);
    void noteDecoded(GstPad *pad, GstBuffer *frame);

    const Scope scope_;
    /* Guards the members below it. It is not held during a query. */
    mutable std::mutex mutex_;
    Stream stream_;
    uint64_t streams_ = 0;
    bool unlinked_ = false;
};

} // namespace nnpipe
