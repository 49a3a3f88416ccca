#include "meter.h"

#include <algorithm>

namespace nnpipe {

namespace {

/* Sinks allow for more than this by themselves, and every change makes a live pipeline stutter. */
constexpr std::chrono::milliseconds kLeastGrowth(2);
constexpr std::chrono::milliseconds kLeastShrinkage(30);
constexpr uint64_t kFramesInAStall = 3;

double milliseconds(Clock::duration duration)
{
    return std::chrono::duration<double, std::milli>(duration).count();
}

} // namespace

bool Meter::record(Clock::duration work, Clock::duration delay)
{
    const std::lock_guard lock(mutex_);
    totals_.recentDelays[totals_.frames++ % totals_.recentDelays.size()] = delay;
    totals_.work += work;
    totals_.longest = std::max(totals_.longest, work);

    /*
     * Too high a latency starves a live pipeline, since the sink then keeps frames for longer than
     * the elements can hold them. So one stall, which delays every frame that is in the element,
     * must not count, and a slow spell must be forgotten. The first frame has to count.
     */
    auto delays = totals_.recentDelays;
    std::ranges::sort(delays, std::greater());
    const Clock::duration usual = delays[std::min(totals_.frames - 1, kFramesInAStall)];
    const bool grown = usual > totals_.latency && usual >= kLeastGrowth;
    const bool shrunk =
        totals_.frames >= delays.size() && totals_.latency > 3 * delays[0] + kLeastShrinkage;
    if (!grown && !shrunk)
        return false;
    totals_.latency = usual + usual / 4 + kLeastGrowth;
    return true;
}

void Meter::reset()
{
    const std::lock_guard lock(mutex_);
    totals_ = {};
}

GstClockTime Meter::latency() const
{
    const std::lock_guard lock(mutex_);
    return std::chrono::nanoseconds(totals_.latency).count();
}

void Meter::fill(GstStructure *stats) const
{
    const std::lock_guard lock(mutex_);
    const double frames = std::max(1.0, static_cast<double>(totals_.frames));
    gst_structure_set(stats, "frames", G_TYPE_UINT64, totals_.frames, "mean-ms", G_TYPE_DOUBLE,
                      milliseconds(totals_.work) / frames, "max-ms", G_TYPE_DOUBLE,
                      milliseconds(totals_.longest), "latency-ms", G_TYPE_DOUBLE,
                      milliseconds(totals_.latency), nullptr);
}

} // namespace nnpipe
