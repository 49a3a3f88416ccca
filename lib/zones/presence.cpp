#include "zones/presence.h"

#include <utility>

#include "track/box_index.h"
#include "zones/polygon.h"
#include "zones/seconds.h"

namespace nnpipe {

namespace {

/* Run tests/benchmarks/counting.py after a change, and try real detectors that are weak. */

/* Credibility is the detection rate plus the margin of the scores, plus this for a mature object.
 */
constexpr float kMaturityBonus = 0.15F;
/* It is mature when it has gone so many of its sizes, or has been there for so many seconds. */
constexpr float kMatureTravel = 1.5F;
constexpr float kMatureAge = 10;
/* A crowd explains misses and low scores. The bonus grows between these numbers of neighbours. */
constexpr float kCrowdBonus = 0.35F;
constexpr float kFew = 2;
constexpr float kCrowd = 6;
/* What has been clearly seen stays credible for a while when it is half hidden. */
constexpr float kFadePerSecond = 0.18F;

constexpr float kCredible = 0.95F;
/* An unconfirmed object has no detection rate to speak of, and is judged by its score. */
constexpr float kCredibleAtFirst = 0.8F;
/* From this credibility on, a missed object is held for the whole time. */
constexpr float kBeyondDoubt = 1.6F;
/* One that has reached this while it stood is no part of the background. */
constexpr float kClearlySeen = 1.4F;

/* That time in seconds, or so much for each second for which the object has stood, if longer. */
constexpr float kHold = 1;
constexpr float kHoldPerRest = 0.4F;
/* It is never longer than so many times the object's age. */
constexpr float kHoldPerAge = 2;
/* A box this near to the frame's edge, in its sizes, may have gone out of the picture. */
constexpr float kEdgeDistance = 0.1F;

/* So many held objects may fail to come back by chance. */
constexpr size_t kChanceLosses = 2;
constexpr size_t kOutcomesKept = 64;

/* No family's usual threshold is higher. */
constexpr float kHighestThreshold = 0.65F;

float maturityOf(const CountedObject &object)
{
    const float age = secondsOf(object.lastSeen - object.firstSeen);
    return std::min(std::max(object.travelled / kMatureTravel, age / kMatureAge), 1.0F);
}

/* It holds the centres of boxes like this one that come within one size of it. */
Box neighbourhoodOf(const Box &box)
{
    const float across = box.width() / 2;
    const float down = box.height() / 2;
    return box.grown(across, down).grown(scaleOf(box));
}

} // namespace

void assess(std::span<CountedObject *const> seen)
{
    std::vector<Box> real;
    for (const CountedObject *object : seen) {
        if (object->confirmed() && isCredible(*object))
            real.push_back(object->box);
    }
    BoxIndex index(real);

    for (CountedObject *object : seen) {
        const size_t itself = object->confirmed() && isCredible(*object) ? 1 : 0;
        const auto neighbours = static_cast<float>(
            index.count(neighbourhoodOf(object->box), static_cast<size_t>(kCrowd) + 2) - itself);
        object->alone = neighbours <= 0;
        const float crowding = std::clamp((neighbours - kFew) / (kCrowd - kFew), 0.0F, 1.0F);
        const StreamTime since = std::exchange(object->assessedAt, object->lastSeen);
        object->credibility =
            std::max(object->detectionRate + object->meanScoreMargin +
                         kMaturityBonus * maturityOf(*object) + kCrowdBonus * crowding,
                     object->credibility - kFadePerSecond * secondsOf(object->lastSeen - since));
        if (object->confirmed() && object->isAtRest())
            object->peakCredibility = std::max(object->peakCredibility, object->credibility);
    }
}

bool isCredible(const CountedObject &object)
{
    return object.credibility >= (object.confirmed() ? kCredible : kCredibleAtFirst);
}

bool staysThoughFaint(const CountedObject &object)
{
    return object.faint && !object.superseded && object.peakCredibility >= kClearlySeen;
}

/* A score that equals the lowest so far is not counted as another sample. */
void ScoreScale::learn(const Detection &first)
{
    Starts &starts = starts_[first.category.model];
    if (first.score != starts.lowest)
        starts.count++;
    starts.lowest = std::min(starts.lowest, first.score);
}

/* The lowest of only a few scores is well above the threshold. */
float ScoreScale::marginOf(const Detection &detection) const
{
    const auto found = starts_.find(detection.category.model);
    const Starts starts = found == starts_.end() ? Starts() : found->second;
    const float threshold =
        std::min(kHighestThreshold, starts.lowest * starts.count / (starts.count + 2));
    const float margin = (detection.score - threshold) / (1 - threshold);
    return margin > 0 ? std::min(margin, 1.0F) : 0;
}

bool MissPolicy::holds(const CountedObject &object, StreamTime time, Size frame) const
{
    if (!object.confirmed() || object.interrupted || object.superseded || object.hasReplacement)
        return false;
    const Box expected = object.predicted(time);
    const Box surroundings = expected.grown(kEdgeDistance * scaleOf(expected));
    if (!object.isAtRest() && surroundings.intersected(Box::of(frame)) != surroundings)
        return false;

    const float trust = (object.credibility - kCredible) / (kBeyondDoubt - kCredible);
    const float hold =
        std::max(kHold, kHoldPerRest * secondsOf(object.lastSeen - object.lastMoved));
    return secondsOf(time - object.lastSeen) <=
           std::min(hold * std::min(trust, 1.0F),
                    kHoldPerAge * secondsOf(object.lastSeen - object.firstSeen));
}

/* In a view with a door, or with a detector that misses nothing, what vanishes has gone. */
void MissPolicy::learn(std::optional<StreamTime> cameBackAfter)
{
    outcomes_.push_back(cameBackAfter.value_or(StreamTime::max()));
    if (outcomes_.size() > kOutcomesKept)
        outcomes_.pop_front();

    std::vector<StreamTime> longestFirst(outcomes_.begin(), outcomes_.end());
    std::ranges::sort(longestFirst, std::greater());
    const auto losses = static_cast<size_t>(std::ranges::count(outcomes_, StreamTime::max()));
    /* A miss is usual for as long as it has ended in a return as often as in a loss. */
    const size_t needed = losses - std::min(losses, kChanceLosses);
    longest_ = needed == 0                             ? StreamTime::max()
               : losses + needed > longestFirst.size() ? StreamTime()
                                                       : longestFirst[losses + needed - 1];
}

} // namespace nnpipe
