#include "schedule/admission.h"

#include <algorithm>

namespace nnpipe {

Admission decideAdmission(const QueueEstimate &estimate, const LatencyBudget &limits)
{
    /* A frame that misses its deadline is delayed and still has no result, so leave a margin. */
    const Clock::duration budget = limits.longestWait * 9 / 10;
    const bool busy = estimate.ownRunning || estimate.ownWaiting;

    /* A warm-up can take a hundred times as long as the runs after it. */
    if (!estimate.measured && !busy)
        return budget > Clock::duration() ? Admission::Waits : Admission::Late;
    /* The model has work until the next frame comes, so a longer queue only takes memory. */
    if (estimate.ownWaiting && estimate.wait > limits.period)
        return Admission::Skipped;
    if (estimate.wait + estimate.cost < budget)
        return Admission::Waits;
    /* A later frame can get its own result in time, which is better than a late result. */
    if (estimate.cost < budget && busy)
        return Admission::Skipped;
    return !estimate.ownWaiting && estimate.wait <= limits.period ? Admission::Late
                                                                  : Admission::Skipped;
}

void MedianRunTime::record(Clock::duration perPicture)
{
    recent_[count_++ % recent_.size()] = perPicture;
    auto sorted = recent_;
    const size_t known = std::min(count_, sorted.size());
    std::fill(sorted.begin() + known, sorted.end(), Clock::duration::max());
    std::ranges::sort(sorted);
    usual_ = sorted[(known - 1) / 2];
}

void MedianRunTime::guess(Clock::duration perPicture)
{
    if (!isMeasured())
        usual_ = perPicture;
}

} // namespace nnpipe
