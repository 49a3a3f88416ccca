#include "schedule/outage_counter.h"

#include <algorithm>

namespace nnpipe {

namespace {

/* By then a carried result has expired. */
constexpr std::chrono::seconds kShortestStall(1);
/* Until the first result, the model's time is a guess. */
constexpr std::chrono::seconds kShortestFirstStall(5);
constexpr int kSlowdownOfAStall = 3;
constexpr std::chrono::milliseconds kLongestUnknownPeriod(100);

} // namespace

void OutageCounter::noteSubmission(Clock::duration expected)
{
    newest_ = expected;
    expected_ = std::max(expected_, expected);
}

void OutageCounter::noteFrame(bool lacksResult, Clock::time_point now, Clock::duration period)
{
    /* A pause of the pipeline is not the model's doing. */
    const Clock::duration step = std::min(now - lastFrame_.value_or(now),
                                          std::max<Clock::duration>(period, kLongestUnknownPeriod));
    lastFrame_ = now;
    if (!lacksResult)
        return;
    gapFrames_++;
    gapTime_ += step;
    stalled_ = stalled_ || (newest_ && gapTime_ > limit());
}

void OutageCounter::noteResult(bool wasLost)
{
    counted_ += wasLost || stalled_ ? gapFrames_ : 0;
    gapFrames_ = 0;
    gapTime_ = {};
    stalled_ = false;
    hadResult_ = true;
    expected_ = newest_.value_or(Clock::duration());
}

void OutageCounter::noteTimeout()
{
    stalled_ = true;
}

std::optional<Clock::duration> OutageCounter::timeLeft() const
{
    if (gapFrames_ == 0)
        return std::nullopt;
    return stalled_ ? Clock::duration() : std::max(limit() - gapTime_, Clock::duration());
}

Clock::duration OutageCounter::limit() const
{
    return std::max<Clock::duration>(hadResult_ ? kShortestStall : kShortestFirstStall,
                                     kSlowdownOfAStall * expected_);
}

} // namespace nnpipe
