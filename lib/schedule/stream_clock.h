#pragma once

#include <optional>

#include "schedule/inference_request.h"

namespace nnpipe {

/* Gives each frame a time, also where timestamps are missing, repeat or jump back. */
class StreamClock
{
public:
    StreamClock() { beginEpoch(); }

    void beginEpoch();
    /* The next frame does not follow from the last, whatever its timestamp says. */
    void noteGap() { gaps_++; }
    /* What the caps say, if anything. */
    void setPeriod(std::optional<StreamTime> period) { stated_ = period; }

    FrameStamp stamp(Size size, std::optional<StreamTime> timestamp);
    /* The usual time from one frame to the next. */
    StreamTime period() const { return stated_.value_or(measured_); }

private:
    uint64_t epoch_ = 0;
    uint64_t gaps_ = 0;
    StreamTime time_ = {};
    std::optional<StreamTime> lastStep_;
    /* What the last frame's timestamp was, or would have been. */
    std::optional<StreamTime> timestamp_;
    std::optional<StreamTime> stated_;
    StreamTime measured_ = StreamTime(std::chrono::seconds(1)) / 30;
};

} // namespace nnpipe
