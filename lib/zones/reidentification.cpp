#include "zones/reidentification.h"

#include "zones/polygon.h"
#include "zones/seconds.h"

namespace nnpipe {

namespace {

/* Run tests/benchmarks/counting.py after a change. */

/* How far from where it was expected a lost object is known again, in its sizes. */
constexpr float kFirstReach = 0.6F;
constexpr float kReachPerSecond = 0.5F;
/* One that was slower than a walk before a restart may have set off since. In sizes a second. */
constexpr float kWalkingSpeed = 1;
constexpr float kSettingOffSpeed = 2;
/* From so many sizes a second on, it can be only so many sizes behind its last place. */
constexpr float kLeastSpeed = 0.5F;
constexpr float kFarthestBehind = 0.25F;
/* The factor by which its size may have changed. */
constexpr float kMostGrowth = 1.5F;
/* An object that is expected less than this much in the frame has left it. */
constexpr float kLeastInFrame = 0.5F;

/* After an abrupt change of velocity: how far off its path it may be, in its sizes. */
constexpr float kOffPath = 0.3F;
/* A leap is at most so many of its sizes, or so many steps at its peak speed. */
constexpr float kLongestLeap = 2;
constexpr float kStepsInALeap = 1.5F;
/* One that has just started or braked has less than this share of its peak speed. */
constexpr float kSteadyShare = 0.7F;
/* A leap takes an object with this detection rate, and a first box with this credibility. */
constexpr float kSeldomMissed = 0.75F;
constexpr float kNoStrayBox = 0.5F;

/* One that vanishes while it walks does not turn up behind that place. */
bool isBehind(const CountedObject &lost, const Box &box)
{
    const float scale = scaleOf(lost.box);
    const float speed = distanceBetween({}, lost.velocity);
    if (lost.isAtRest() || speed < kLeastSpeed * scale)
        return false;
    const Point from = lost.box.centre();
    const Point to = box.centre();
    const float ahead = (to.x - from.x) * lost.velocity.x + (to.y - from.y) * lost.velocity.y;
    return ahead / speed < -kFarthestBehind * scale;
}

float secondsUntilMissed(const CountedObject &lost)
{
    return secondsOf(lost.missedSince - lost.lastSeen);
}

/* Where a velocity takes it between its last observation and the next inference. */
Point nextPlace(const CountedObject &lost, Point velocity)
{
    const float step = secondsUntilMissed(lost);
    const Point from = lost.box.centre();
    return {from.x + velocity.x * step, from.y + velocity.y * step};
}

/*
 * An object that is seldom missed and that nothing can hide does not vanish by chance just as one
 * like it appears nearby. At the frame's edge it may, so there its own speed has to explain it.
 */
std::optional<Likeness> afterLeap(const CountedObject &newcomer, const CountedObject &lost,
                                  bool mayHaveLeft)
{
    if (!lost.alone || lost.rateWhenSeen < kSeldomMissed || newcomer.credibility < kNoStrayBox)
        return std::nullopt;
    const float scale = scaleOf(lost.box);
    const float leap = distanceBetween(lost.box.centre(), newcomer.origin) / scale;
    const float step = lost.peakSpeed * secondsUntilMissed(lost) / scale;
    if (leap <= kStepsInALeap * step + kOffPath)
        return Likeness{Relation::Leapt, leap};
    if (leap > kLongestLeap || mayHaveLeft)
        return std::nullopt;
    const bool isSteady = distanceBetween({}, lost.velocity) >= kSteadyShare * lost.peakSpeed;
    if (!isSteady || !isBehind(lost, newcomer.box))
        return Likeness{Relation::Leapt, leap};
    /* It may be the next in a queue, which only its velocity will show. */
    if (!newcomer.confirmed())
        return Likeness{Relation::ChangedVelocity, leap};
    return std::nullopt;
}

/* The newcomer appears somewhere between where the old and the new velocity lead. */
std::optional<Likeness> afterChangeOfVelocity(const CountedObject &newcomer,
                                              const CountedObject &lost)
{
    const float distance =
        distanceFromSegment(nextPlace(lost, lost.velocity), nextPlace(lost, newcomer.velocity),
                            newcomer.origin) /
        scaleOf(lost.box);
    if (distance > kOffPath)
        return std::nullopt;
    return Likeness{Relation::ChangedVelocity, distance};
}

/* For a newcomer that appeared in the very inference that first missed the lost object. */
std::optional<Likeness> withoutGap(const CountedObject &newcomer, const CountedObject &lost,
                                   bool mayHaveLeft)
{
    if (newcomer.firstSeen != lost.missedSince || lost.interrupted || lost.restored || lost.faint)
        return std::nullopt;
    if (newcomer.observations > 1)
        return afterChangeOfVelocity(newcomer, lost);
    return afterLeap(newcomer, lost, mayHaveLeft);
}

} // namespace

std::optional<Likeness> likenessOf(const CountedObject &newcomer, const CountedObject &lost,
                                   Size frame)
{
    /* What was seen beside it is something else. */
    if (lost.lastSeen >= newcomer.firstSeen && !lost.interrupted && !lost.superseded)
        return std::nullopt;
    const Box expected = lost.predictedNear(newcomer.box.centre(), newcomer.lastSeen);
    const float scale = scaleOf(expected);
    const float growth = scaleOf(newcomer.box) / scale;
    const bool isAlike =
        countedName(lost.classes.leader()) == countedName(newcomer.classes.leader()) &&
        growth <= kMostGrowth && growth >= 1 / kMostGrowth;
    /* During a restart it may have stopped anywhere on its way out of the frame. */
    const bool mayHaveLeft = !lost.restored && shareIn(expected, Box::of(frame)) < kLeastInFrame;
    if (const std::optional<Likeness> unbroken = withoutGap(newcomer, lost, mayHaveLeft);
        unbroken && isAlike)
        return unbroken;
    if (mayHaveLeft)
        return std::nullopt;

    const float distance = distanceBetween(expected.centre(), newcomer.box.centre()) / scale;
    if (expected.iou(newcomer.box) >= kSamePlace)
        return Likeness{Relation::Returned, distance};
    /* Its weak boxes show that it has not moved. */
    if (!isAlike || (lost.faint && lost.isAtRest()))
        return std::nullopt;

    const float unseen = secondsOf(newcomer.lastSeen - lost.lastSeen);
    const bool maySetOff =
        lost.restored && distanceBetween({}, lost.velocity) < kWalkingSpeed * scale;
    const bool isInReach =
        distance <= kFirstReach + (maySetOff ? kSettingOffSpeed : kReachPerSecond) * unseen &&
        !isBehind(lost, newcomer.box);
    if (lost.interrupted && !(lost.restored && isInReach))
        return Likeness{Relation::Other, distance + kFarthestReach};
    if (!isInReach)
        return std::nullopt;
    return Likeness{Relation::Returned, distance};
}

} // namespace nnpipe
