#include "schedule/stream_clock.h"

#include <algorithm>
#include <atomic>

namespace nnpipe {

void StreamClock::beginEpoch()
{
    /* No two clocks share an epoch, so an element that restarts alone begins a new one too. */
    static std::atomic<uint64_t> last = 0;
    epoch_ = ++last;
    time_ = {};
    timestamp_.reset();
    lastStep_.reset();
}

FrameStamp StreamClock::stamp(Size size, std::optional<StreamTime> timestamp)
{
    /* Keeps the sum from overflowing, whatever the timestamps are. */
    constexpr StreamTime kLongestStep = std::chrono::hours(1);
    constexpr StreamTime kShortestGap = std::chrono::seconds(2);
    constexpr int kFramesInAGap = 10;
    StreamTime step = period();
    if (timestamp && timestamp_ && *timestamp > *timestamp_) {
        step = std::min(*timestamp - *timestamp_, kLongestStep);
        if (lastStep_ &&
            step > std::max(kShortestGap, kFramesInAGap * std::max(*lastStep_, period())))
            gaps_++;
        lastStep_ = step;
        measured_ += (std::min(step, 4 * measured_) - measured_) / 4;
    }
    if (timestamp)
        timestamp_ = timestamp;
    else if (timestamp_)
        *timestamp_ += step;
    time_ += std::max(step, StreamTime(1));
    return {size, time_, epoch_, gaps_};
}

} // namespace nnpipe
