#pragma once

#include <algorithm>
#include <optional>

#include "schedule/inference_request.h"

namespace nnpipe {

/* How long a live stream may carry a result: a second, or what it usually takes to get the next. */
class ResultTtl
{
public:
    /* The result for a frame of time `inferred` has come with the frame of time `now`. */
    void record(StreamTime inferred, StreamTime now)
    {
        const StreamTime age = now - inferred;
        const StreamTime cycle = age + (arrived_ ? now - *arrived_ : age);
        /* The shorter of two, so that one stall does not count. */
        usual_ = arrived_ ? std::min(cycle, lastCycle_) : cycle;
        lastCycle_ = cycle;
        arrived_ = now;
    }

    /* `interval` is the time that `max-rate` leaves between two inferences. */
    StreamTime limit(const TrackSettings &settings, StreamTime interval = {}) const
    {
        if (settings.maxAge)
            return std::chrono::milliseconds(*settings.maxAge);
        return std::max<StreamTime>(std::chrono::seconds(1) + interval, usual_ * 3 / 2);
    }

private:
    std::optional<StreamTime> arrived_;
    StreamTime lastCycle_ = {};
    StreamTime usual_ = {};
};

} // namespace nnpipe
