#pragma once

#include <atomic>

#include "core/frame_stamp.h"
#include "zones/counter.h"

namespace nnpipe {

/* Applies the settings `zones` and `lines` to one stream. It belongs to the streaming thread. */
class ZoneAnalytics
{
public:
    explicit ZoneAnalytics(Notify warn) : warn_(std::move(warn)) {}

    /* Adds the counts and this frame's events. The settings may differ from the last call's. */
    void update(const PostprocessSettings &settings, const FrameStamp &stamp, Results &results);

    /* The counts start again from 0 at the next frame. Any thread may call this. */
    void requestReset() { resetRequested_ = true; }

private:
    const Notify warn_;
    std::atomic<bool> resetRequested_ = false;
    FrameStamp last_;
    std::optional<Counter> counter_;
};

} // namespace nnpipe
