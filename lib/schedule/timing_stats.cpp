#include "schedule/timing_stats.h"

#include <algorithm>

namespace nnpipe {

void TimingStats::record(Clock::duration work)
{
    const std::lock_guard lock(mutex_);
    totals_.frames++;
    totals_.work += work;
    totals_.longest = std::max(totals_.longest, work);
}

void TimingStats::reset()
{
    const std::lock_guard lock(mutex_);
    totals_ = {};
}

TimingStats::Totals TimingStats::totals() const
{
    const std::lock_guard lock(mutex_);
    return totals_;
}

} // namespace nnpipe
