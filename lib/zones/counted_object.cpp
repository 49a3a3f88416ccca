#include "zones/counted_object.h"

#include <cmath>
#include <utility>

#include "zones/plane_figures.h"

namespace nnpipe {

namespace {

/* The time constant of the running mean, in seconds. */
constexpr float kVelocitySmoothing = 0.6F;
/* In its own sizes a second. People walk at about 1.5. */
constexpr float kStillSpeed = 0.3F;
/* Seconds. Velocity says little about a time further ahead. */
constexpr float kFarthestPrediction = 2;

float secondsOf(StreamTime time)
{
    return std::chrono::duration<float>(time).count();
}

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

void ClassVotes::add(const Category &category, uint64_t sightings, double score)
{
    auto vote = std::ranges::find_if(votes_, [&](const Vote &known) {
        return known.category.label == category.label &&
               (!category.label.empty() || known.category.classId == category.classId);
    });
    if (vote == votes_.end())
        vote = votes_.insert(vote, {category});
    vote->sightings += sightings;
    vote->score += score;
    const auto rank = [](const Vote &one) { return std::pair(one.sightings, one.score); };
    for (; vote != votes_.begin() && rank(*vote) > rank(vote[-1]); --vote)
        std::iter_swap(vote, vote - 1);
}

void ClassVotes::add(const ClassVotes &other)
{
    for (const Vote &vote : other.votes_)
        add(vote.category, vote.sightings, vote.score);
}

bool ClassVotes::settled() const
{
    constexpr uint64_t kClearLead = 2;
    constexpr uint64_t kEnoughSightings = 6;
    uint64_t all = 0;
    for (const Vote &vote : votes_)
        all += vote.sightings;
    return votes_.size() == 1 || all >= kEnoughSightings ||
           votes_[0].sightings >= votes_[1].sightings + kClearLead;
}

void CountedObject::moveTo(const Box &seen, StreamTime time)
{
    if (sightings == 0 || interrupted) {
        box = seen;
        velocity = {};
        if (sightings == 0)
            firstSeen = time;
    } else if (time > lastSeen) {
        const float step = secondsOf(time - lastSeen);
        /* A young object's velocity is its mean so far. */
        const float weight =
            std::max(1 - std::exp(-step / kVelocitySmoothing), step / secondsOf(time - firstSeen));
        velocity = {std::lerp(velocity.x, (seen.centre().x - box.centre().x) / step, weight),
                    std::lerp(velocity.y, (seen.centre().y - box.centre().y) / step, weight)};
    }
    previousBox = std::exchange(box, seen);
    lastSeen = awaitedSince = time;
    sightings++;
    misses = 0;
    interrupted = superseded = false;
}

void CountedObject::continueAs(const CountedObject &newer)
{
    moveTo(newer.box, newer.lastSeen);
    classes.add(newer.classes);
    trackId = newer.trackId;
    score = newer.score;
}

void CountedObject::rescale(const Transform &transform)
{
    for (Box *one : {&box, &previousBox, &savedBox})
        *one = transform.apply(*one);
    velocity = transform.apply(velocity);
}

Box CountedObject::predicted(StreamTime time) const
{
    return isStill() ? box : movedBy(box, velocity, time - lastSeen);
}

bool CountedObject::isStill() const
{
    return std::hypot(velocity.x, velocity.y) < kStillSpeed * scaleOf(box);
}

} // namespace nnpipe
