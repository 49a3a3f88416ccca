#pragma once

#include <algorithm>
#include <optional>

#include "core/frame_stamp.h"

namespace nnpipe {

/* Chooses frames by their times, so that a file gives the same ones on every run. */
class RateLimiter
{
public:
    static StreamTime intervalOf(double framesPerSecond)
    {
        return std::chrono::round<StreamTime>(std::chrono::duration<double>(1 / framesPerSecond));
    }

    /* `period` is the usual time from one frame to the next. Timestamps are rounded, and jitter. */
    bool isDue(StreamTime time, StreamTime period) const
    {
        return !due_ || time + period / 4 >= *due_;
    }

    /* The time by which a frame comes late is made up for, but no more than one period. */
    void take(StreamTime time, StreamTime period, StreamTime interval)
    {
        due_ = std::max(due_.value_or(time), time - period) + interval;
    }

    void reset() { due_.reset(); }

private:
    std::optional<StreamTime> due_;
};

} // namespace nnpipe
