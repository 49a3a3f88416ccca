#include "zones/line_approach.h"

#include <algorithm>
#include <cmath>

#include "zones/seconds.h"

namespace nnpipe {

namespace {

/* The mean distance, in margins, from which a run is on its side and not on the line. */
constexpr float kDistinct = 0.25F;
/* A stay takes so many seconds and observations. Jitter does not keep to one side for that long. */
constexpr float kShortestStay = 2;
constexpr int kObservationsInAStay = 5;
/*
 * Caps the number of observations in a run, so that it cannot overflow. Beyond the cap, the mean
 * distance becomes a moving average.
 */
constexpr int kLongestRun = 100;

} // namespace

void LineApproach::see(float offset, float margin, bool expected, StreamTime time)
{
    if (const int side = offset > 0 ? 1 : -1; side != side_) {
        changes_ = std::min(changes_ + (side_ != 0 ? 1 : 0), 2);
        side_ = side;
        observations_ = 0;
        first_ = time;
    }
    const bool beyond = std::abs(offset) >= margin;
    observations_ = std::min(observations_ + 1, kLongestRun);
    distance_ = std::lerp(distance_, beyond ? 1 : std::abs(offset) / margin,
                          1 / static_cast<float>(observations_));
    last_ = time;
    expected_ = expected;

    if (beyond) {
        changes_ = 0;
        stayedOn_ = 0;
    } else if (stayedOn_ == 0 && changes_ > 0) {
        stayedOn_ = sideOfStay({});
    }
}

int LineApproach::sideOfStart() const
{
    return changes_ == 0 && isDistinct() ? side_ : 0;
}

/*
 * After one stay across the line, a stay on the opposite side is ignored until the object leaves
 * the margin. So an object that sways on the line crosses at most once.
 */
int LineApproach::sideOfStay(StreamTime delay) const
{
    const StreamTime length = last_ - first_;
    const bool stays = observations_ >= kObservationsInAStay && length >= delay &&
                       secondsOf(length) >= kShortestStay;
    return stays && isDistinct() && stayedOn_ != -side_ ? side_ : 0;
}

int LineApproach::sideOfEnd(StreamTime delay) const
{
    return changes_ <= 1 && expected_ && isDistinct() && last_ - first_ >= delay ? side_ : 0;
}

bool LineApproach::isDistinct() const
{
    return distance_ >= kDistinct;
}

} // namespace nnpipe
