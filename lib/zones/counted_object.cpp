#include "zones/counted_object.h"

#include <cmath>
#include <utility>

#include "zones/polygon.h"
#include "zones/seconds.h"

namespace nnpipe {

namespace {

/* The time constants of the running means, in seconds. */
constexpr float kVelocitySmoothing = 0.6F;
constexpr float kRateSmoothing = 3;
constexpr float kPeakFading = 2;
/* A new object's detection rate, and for how many seconds of inferences that guess stands. */
constexpr float kFirstRate = 0.3F;
constexpr float kFirstRateWeight = 0.4F;
/* The least weight of an observation in the mean margin. */
constexpr float kMarginStep = 0.07F;
/* An object is at rest once it has stayed within so many of its sizes for so many seconds. */
constexpr float kRestRadius = 0.2F;
constexpr float kShortestRest = 1;
/* Seconds. Velocity says little about a time further ahead. */
constexpr float kFarthestPrediction = 2;

Box movedBy(const Box &box, Point velocity, StreamTime time)
{
    const float seconds = std::clamp(secondsOf(time), 0.0F, kFarthestPrediction);
    return Transform{1, 1, velocity.x * seconds, velocity.y * seconds}.apply(box);
}

} // namespace

std::string countedName(const Category &category)
{
    return category.label.empty() ? std::to_string(category.classId) : category.label;
}

void CountedObject::moveTo(const Box &seen, StreamTime time)
{
    expectedBox = observations == 0 || interrupted ? seen : predicted(time);
    resumed = false;
    if (observations == 0 || interrupted) {
        box = seen;
        velocity = {};
        peakSpeed = 0;
        if (observations == 0) {
            firstSeen = lastMoved = time;
            restingPlace = origin = seen.centre();
        }
    } else if (time > lastSeen) {
        const float step = secondsOf(time - lastSeen);
        peakSpeed = std::max(peakSpeed * std::exp(-step / kPeakFading),
                             distanceBetween(box.centre(), seen.centre()) / step);
        /* A young object's velocity is its mean so far. */
        const float weight =
            std::max(1 - std::exp(-step / kVelocitySmoothing), step / secondsOf(time - firstSeen));
        velocity = {std::lerp(velocity.x, (seen.centre().x - box.centre().x) / step, weight),
                    std::lerp(velocity.y, (seen.centre().y - box.centre().y) / step, weight)};
    }
    previousBox = std::exchange(box, seen);
    lastSeen = awaitedSince = time;
    if (distanceBetween(restingPlace, seen.centre()) > kRestRadius * scaleOf(seen)) {
        restingPlace = seen.centre();
        lastMoved = time;
    }
    travelled = std::max(travelled, distanceBetween(origin, seen.centre()) / scaleOf(seen));
    observations++;
    misses = 0;
    interrupted = restored = superseded = faint = false;
}

void CountedObject::noteScore(float scoreMargin)
{
    meanScoreMargin = std::lerp(meanScoreMargin, scoreMargin,
                                std::max(kMarginStep, 1 / static_cast<float>(observations)));
}

/* What the first inference sees has not just appeared, so it is not doubted as new. */
void CountedObject::noteInference(StreamTime time, StreamTime interval)
{
    if (interval <= StreamTime())
        return;
    const float step = secondsOf(interval);
    const float weight = std::max(1 - std::exp(-step / kRateSmoothing),
                                  step / (secondsOf(time - firstSeen) + kFirstRateWeight));
    detectionRate = time == firstSeen ? kFirstRate
                                      : std::lerp(detectionRate, misses == 0 ? 1.0F : 0.0F, weight);
}

void CountedObject::continueAs(const CountedObject &newer)
{
    /* Whatever is behind it may be the next object, and has not crossed a line backwards. */
    const bool wasOnItsPath = restored && !interrupted &&
                              (newer.box.centre().x - box.centre().x) * velocity.x +
                                      (newer.box.centre().y - box.centre().y) * velocity.y >=
                                  0;
    moveTo(newer.box, newer.lastSeen);
    resumed = !wasOnItsPath;
    classes.add(newer.classes);
    trackId = newer.confirmed() ? newer.trackId : trackId;
    trackOrder = newer.trackOrder;
    noteScore(newer.meanScoreMargin);
    credibility = std::max(credibility, newer.credibility);
}

void CountedObject::continueUnbrokenAs(const CountedObject &newer)
{
    continueAs(newer);
    resumed = false;
    detectionRate = rateWhenSeen;
    if (newer.observations > 1)
        velocity = newer.velocity;
}

void CountedObject::rescale(const Transform &transform)
{
    for (Box *one : {&box, &previousBox, &expectedBox, &savedBox})
        *one = transform.apply(*one);
    velocity = transform.apply(velocity);
    peakSpeed *= scaleOf(transform.apply(Box{0, 0, 1, 1}));
    restingPlace = transform.apply(restingPlace);
    origin = transform.apply(origin);
}

Box CountedObject::predicted(StreamTime time) const
{
    return isAtRest() ? box : movedBy(box, velocity, time - lastSeen);
}

Box CountedObject::predictedNear(Point point, StreamTime time) const
{
    constexpr float kLeeway = 0.5F;
    const float speedSquared = velocity.x * velocity.x + velocity.y * velocity.y;
    if (!restored || speedSquared == 0)
        return predicted(time);
    const Point centre = box.centre();
    const float ahead = (point.x - centre.x) * velocity.x + (point.y - centre.y) * velocity.y;
    const float seconds = std::clamp(ahead / speedSquared, 0.0F,
                                     std::max(secondsOf(time - lastSeen), 0.0F) + kLeeway);
    return Transform{1, 1, velocity.x * seconds, velocity.y * seconds}.apply(box);
}

bool CountedObject::isAtRest() const
{
    return secondsOf(lastSeen - lastMoved) >= kShortestRest;
}

} // namespace nnpipe
