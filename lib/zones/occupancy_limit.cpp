#include "zones/occupancy_limit.h"

namespace nnpipe {

std::optional<OccupancyLimit::Change> OccupancyLimit::update(const ZoneSpec &spec,
                                                             uint64_t occupancy, StreamTime step)
{
    /* A detector misses an object for a moment now and then, which must not decide anything. */
    constexpr StreamTime kShortestBreak = std::chrono::seconds(1);
    /* So a count that flickers changes nothing, unless it is on one side for 80% of the time. */
    constexpr int kRelapseWeight = 4;

    const std::optional<int> limit = isMoreThan_ ? spec.moreThan : spec.fewerThan;
    const auto count = static_cast<int64_t>(occupancy);
    const bool isPast = limit && (isMoreThan_ ? count > *limit : count < *limit);
    const bool disagrees = isPast != passed_.has_value();
    relapse_ = disagrees ? StreamTime() : relapse_ + step;
    evidence_ += disagrees ? step : -kRelapseWeight * step;
    if (evidence_ < StreamTime() || relapse_ >= kShortestBreak)
        evidence_ = {};

    std::optional<Change> change;
    if (passed_) {
        passed_->duration += step;
        if (evidence_ >= kShortestBreak || limit != passed_->limit) {
            change = {{isMoreThan_, passed_->limit, true, occupancy},
                      passed_->duration - evidence_};
            passed_.reset();
        }
    } else if (limit && isPast && evidence_ >= spec.limitDelay) {
        passed_ = {*limit, evidence_};
        change = {{isMoreThan_, *limit, false, occupancy}, evidence_};
    }
    if (change)
        evidence_ = {};
    return change;
}

} // namespace nnpipe
