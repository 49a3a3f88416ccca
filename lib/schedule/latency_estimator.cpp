#include "schedule/latency_estimator.h"

#include <algorithm>

namespace nnpipe {

namespace {

/* Sinks allow for more than this by themselves, and every change makes a live pipeline stutter. */
constexpr std::chrono::milliseconds kLeastGrowth(2);
constexpr std::chrono::milliseconds kLeastShrinkage(30);
constexpr uint64_t kFramesInAStall = 3;
/* Lowering it by more than a frame's duration at once makes the frames in the pipeline late. */
constexpr std::chrono::milliseconds kStep(10);
constexpr uint64_t kFramesPerStep = 4;

} // namespace

bool LatencyEstimator::recordDelay(Clock::duration delay)
{
    const std::lock_guard lock(mutex_);
    state_.recentDelays[state_.delays++ % state_.recentDelays.size()] = delay;

    /*
     * Too high a latency starves a live pipeline, since the sink then keeps frames for longer than
     * the elements can hold them. So one stall, which delays every frame that is in the element,
     * must not count, and a slow spell must be forgotten. The first frame has to count.
     */
    auto delays = state_.recentDelays;
    std::ranges::sort(delays, std::greater());
    const Clock::duration usual = delays[std::min(state_.delays - 1, kFramesInAStall)];
    if (growFor(usual))
        return true;

    const bool firstLook = state_.ceiling && state_.delays == delays.size();
    const bool needless =
        state_.delays >= delays.size() && state_.latency > 3 * delays[0] + kLeastShrinkage;
    if (firstLook || needless || state_.goal)
        state_.goal = withMargin(usual);
    if (state_.goal >= state_.latency)
        state_.goal.reset();
    if (!state_.goal || state_.delays % kFramesPerStep != 0)
        return false;
    state_.latency = std::max(
        *state_.goal, state_.latency - std::max<Clock::duration>(kStep, state_.latency / 8));
    if (state_.latency == state_.goal)
        state_.goal.reset();
    return true;
}

bool LatencyEstimator::expectDelay(Clock::duration delay)
{
    const std::lock_guard lock(mutex_);
    return growFor(delay);
}

void LatencyEstimator::setCeiling(Clock::duration ceiling)
{
    const std::lock_guard lock(mutex_);
    if (!state_.ceiling)
        state_.ceiling = state_.latency = ceiling;
}

Clock::duration LatencyEstimator::withMargin(Clock::duration delay) const
{
    return std::min<Clock::duration>(delay + delay / 4 + kLeastGrowth,
                                     state_.ceiling.value_or(Clock::duration::max()));
}

bool LatencyEstimator::growFor(Clock::duration delay)
{
    if (delay <= state_.latency || delay < kLeastGrowth || state_.latency == state_.ceiling)
        return false;
    state_.latency = withMargin(delay);
    state_.goal.reset();
    return true;
}

void LatencyEstimator::reset()
{
    const std::lock_guard lock(mutex_);
    state_ = {};
}

Clock::duration LatencyEstimator::latency() const
{
    const std::lock_guard lock(mutex_);
    return state_.latency;
}

} // namespace nnpipe
