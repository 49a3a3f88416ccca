#include "gst/common/timing_stats.h"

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

double milliseconds(Clock::duration duration)
{
    return std::chrono::duration<double, std::milli>(duration).count();
}

} // namespace

void TimingStats::recordWork(Clock::duration work)
{
    const std::lock_guard lock(mutex_);
    totals_.frames++;
    totals_.work += work;
    totals_.longest = std::max(totals_.longest, work);
}

bool TimingStats::recordDelay(Clock::duration delay)
{
    const std::lock_guard lock(mutex_);
    totals_.recentDelays[totals_.delays++ % totals_.recentDelays.size()] = delay;

    /*
     * Too high a latency starves a live pipeline, since the sink then keeps frames for longer than
     * the elements can hold them. So one stall, which delays every frame that is in the element,
     * must not count, and a slow spell must be forgotten. The first frame has to count.
     */
    auto delays = totals_.recentDelays;
    std::ranges::sort(delays, std::greater());
    const Clock::duration usual = delays[std::min(totals_.delays - 1, kFramesInAStall)];
    if (growFor(usual))
        return true;

    const bool firstLook = totals_.ceiling && totals_.delays == delays.size();
    const bool needless =
        totals_.delays >= delays.size() && totals_.latency > 3 * delays[0] + kLeastShrinkage;
    if (firstLook || needless || totals_.goal)
        totals_.goal = withMargin(usual);
    if (totals_.goal >= totals_.latency)
        totals_.goal.reset();
    if (!totals_.goal || totals_.delays % kFramesPerStep != 0)
        return false;
    totals_.latency = std::max(
        *totals_.goal, totals_.latency - std::max<Clock::duration>(kStep, totals_.latency / 8));
    if (totals_.latency == totals_.goal)
        totals_.goal.reset();
    return true;
}

bool TimingStats::expectDelay(Clock::duration delay)
{
    const std::lock_guard lock(mutex_);
    return growFor(delay);
}

void TimingStats::setCeiling(Clock::duration ceiling)
{
    const std::lock_guard lock(mutex_);
    if (!totals_.ceiling)
        totals_.ceiling = totals_.latency = ceiling;
}

Clock::duration TimingStats::withMargin(Clock::duration delay) const
{
    return std::min<Clock::duration>(delay + delay / 4 + kLeastGrowth,
                                     totals_.ceiling.value_or(Clock::duration::max()));
}

bool TimingStats::growFor(Clock::duration delay)
{
    if (delay <= totals_.latency || delay < kLeastGrowth || totals_.latency == totals_.ceiling)
        return false;
    totals_.latency = withMargin(delay);
    totals_.goal.reset();
    return true;
}

void TimingStats::reset()
{
    const std::lock_guard lock(mutex_);
    totals_ = {};
}

GstClockTime TimingStats::latency() const
{
    const std::lock_guard lock(mutex_);
    return std::chrono::nanoseconds(totals_.latency).count();
}

void TimingStats::fill(GstStructure *stats) const
{
    const std::lock_guard lock(mutex_);
    const double frames = std::max(1.0, static_cast<double>(totals_.frames));
    gst_structure_set(stats, "frames", G_TYPE_UINT64, totals_.frames, "mean-ms", G_TYPE_DOUBLE,
                      milliseconds(totals_.work) / frames, "max-ms", G_TYPE_DOUBLE,
                      milliseconds(totals_.longest), "latency-ms", G_TYPE_DOUBLE,
                      milliseconds(totals_.latency), nullptr);
}

} // namespace nnpipe
