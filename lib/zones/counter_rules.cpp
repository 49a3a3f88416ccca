#include <cmath>
#include <limits>
#include <utility>

#include "zones/counter.h"
#include "zones/plane_figures.h"

namespace nnpipe {

namespace {

/* One stray box moves nothing. */
constexpr int kSightingsToConvince = 2;
/* When inferences are so many seconds apart, a second sighting may never come. */
constexpr float kLongInterval = 0.15F;
/* An object that has come to rest is saved again if it overlaps its saved box by less. */
constexpr float kSavedOverlap = 0.6F;

float marginFor(const Box &box, const Boundary &boundary)
{
    return boundary.margin * scaleOf(box);
}

bool canCount(const CountedObject &object)
{
    return object.confirmed() && isCredible(object);
}

bool isCounted(const Category &category, const Boundary &boundary)
{
    return boundary.classes.matches(category.classId, category.label);
}

} // namespace

/* An object is followed from its first sighting, but counts only once it is confirmed and credible.
 */
void Counter::count(const Results &results, StreamTime time, StreamTime memory)
{
    objects_.observe(results, time);
    objects_.expire(memory, [&](CountedObject &object) { lose(object); });
    for (auto &[number, object] : objects_.all()) {
        if (object.misses > 0)
            continue;
        object.standings.resize(places_.size());
        for (size_t i = 0; i < places_.size(); i++) {
            if (places_[i].tally.boundary->isLine())
                seeAtLine(object, i);
            else
                seeInZone(object, i);
        }
    }
}

/* The margin lies outside, so that a zone may be thin or end at the frame's edge. */
void Counter::seeInZone(CountedObject &object, size_t zone)
{
    const Boundary &boundary = *places_[zone].tally.boundary;
    Standing &standing = object.standings[zone];
    const StreamTime time = object.lastSeen;
    const float depth = depthOf(object.box, places_[zone]);
    const float margin = marginFor(object.box, boundary);

    if (standing.side <= 0) {
        const bool inside = depth >= 0 && isCounted(object.classes.leader(), boundary);
        if (!isConvinced(object, zone, inside, depth > margin) || !object.classes.settled())
            return;
        enter(object, zone);
    } else if (isConvinced(object, zone, depth < -margin, true)) {
        leave(object, zone, standing.doubtedSince, false);
        return;
    }

    if (standing.doubts == 0 && boundary.dwell && time - standing.enteredAt >= *boundary.dwell &&
        isCounted(object.classes.leader(), boundary) && !std::exchange(standing.hasDwelt, true))
        report(EventType::Dwell, object, zone).duration = time - standing.enteredAt;
    changed_ |= object.isAtRest() && object.box.overlap(object.savedBox) < kSavedOverlap;
}

/* One sighting may be a stray box, so alone it is believed only where the object was heading. */
void Counter::seeAtLine(CountedObject &object, size_t line)
{
    const Tally &tally = places_[line].tally;
    const Point start = tally.points[0];
    const Point end = tally.points[1];
    const Point from = anchorOf(object.previousBox, *tally.boundary);
    const Point to = anchorOf(object.box, *tally.boundary);
    Standing &standing = object.standings[line];

    const float offset = offsetFrom(start, end, to);
    const auto isOnThisSide = [&](Point point) {
        return (offsetFrom(start, end, point) > 0) == (offset > 0);
    };
    const bool expected = isOnThisSide(anchorOf(object.expectedBox, *tally.boundary));
    if (!isOnThisSide(from))
        standing.wentThrough =
            sideOf(from, to, start) * sideOf(from, to, end) <= 0 && (expected || !object.resumed);

    const float margin = marginFor(object.box, *tally.boundary);
    const int side = std::abs(offset) <= margin ? 0 : offset > 0 ? 1 : -1;
    standing.approach.see(offset, margin, expected, object.lastSeen);
    const int stay = standing.approach.sideOfStay(tally.boundary->delay);
    if (standing.side == 0)
        standing.side = side != 0 ? side : stay != 0 ? stay : standing.approach.sideOfStart();
    else if (isConvinced(object, line, side == -standing.side, expected) ||
             (stay == -standing.side && canCount(object)))
        cross(object, line);
}

void Counter::lose(CountedObject &object)
{
    for (size_t i = 0; i < places_.size(); i++) {
        const Boundary &boundary = *places_[i].tally.boundary;
        const Standing &standing = object.standings[i];
        if (boundary.isLine())
            continue;
        /* Its entry was only waiting for its class to settle. */
        if (standing.side <= 0 && standing.doubts == kSightingsToConvince && canCount(object) &&
            !object.superseded && object.lastSeen - standing.doubtedSince >= boundary.delay)
            enter(object, i);
        if (standing.side > 0)
            leave(object, i, standing.doubts > 0 ? standing.doubtedSince : object.lastSeen,
                  standing.doubts == 0);
    }
    forgetSides(object);
}

void Counter::forgetSides(CountedObject &object)
{
    for (size_t i = 0; i < places_.size(); i++) {
        const Boundary &boundary = *places_[i].tally.boundary;
        Standing &standing = object.standings[i];
        /* A fast car may be seen only once beyond the line, and a walker only within the margin. */
        const bool wentOver =
            (standing.doubts > 0 && boundary.delay == StreamTime()) ||
            (standing.side != 0 && standing.approach.sideOfEnd(boundary.delay) == -standing.side);
        if (boundary.isLine() && wentOver && canCount(object) && !object.superseded)
            cross(object, i);
        if (boundary.isLine() || standing.side <= 0)
            standing = {.within = standing.within, .occupies = standing.occupies};
    }
}

bool Counter::isConvinced(CountedObject &object, size_t index, bool doubted, bool clearly) const
{
    Standing &standing = object.standings[index];
    if (standing.doubts == 0)
        standing.doubtedSince = object.lastSeen;
    const bool sparse = std::chrono::duration<float>(objects_.interval()).count() >= kLongInterval;
    const int weight = sparse && clearly ? kSightingsToConvince : 1;
    standing.doubts = doubted ? std::min(standing.doubts + weight, kSightingsToConvince) : 0;
    return canCount(object) && standing.doubts == kSightingsToConvince &&
           object.lastSeen - standing.doubtedSince >= places_[index].tally.boundary->delay;
}

void Counter::enter(CountedObject &object, size_t zone)
{
    Standing &standing = object.standings[zone];
    standing = {.side = 1,
                .category = object.classes.leader(),
                .trackId = object.trackId,
                .enteredAt = standing.doubtedSince,
                .within = true};
    addPass(zone, standing.category, 0);
    report(EventType::Enter, object, zone);
}

void Counter::leave(CountedObject &object, size_t zone, StreamTime time, bool lost)
{
    Standing &standing = object.standings[zone];
    addPass(zone, standing.category, 1);
    Event &event = report(EventType::Leave, object, zone);
    event.duration = time - standing.enteredAt;
    event.lost = lost;
    standing = {};
}

void Counter::cross(CountedObject &object, size_t line)
{
    const Boundary &boundary = *places_[line].tally.boundary;
    Standing &standing = object.standings[line];
    standing.side = -standing.side;
    standing.doubts = 0;
    if (!standing.wentThrough || !isCounted(object.classes.leader(), boundary))
        return;
    const size_t way = standing.side > 0 ? 0 : 1;
    addPass(line, object.classes.leader(), way);
    report(EventType::Cross, object, line).direction = boundary.directions.at(way);
}

Event &Counter::report(EventType type, const CountedObject &object, size_t index)
{
    changed_ = true;
    const Standing &standing = object.standings[index];
    const bool crossing = type == EventType::Cross;
    return events_.emplace_back(Event{ids_.next(), type, places_[index].tally.boundary->name,
                                      crossing ? object.classes.leader() : standing.category,
                                      crossing ? object.trackId : standing.trackId, object.box});
}

void Counter::addPass(size_t index, const Category &category, size_t way)
{
    Tally &tally = places_[index].tally;
    tally.passes.at(way)++;
    tally.classes[countedName(category)].at(way)++;
}

/*
 * Events wait for proof, which would make the occupancy late. So it follows a moving object at
 * once, and the margin only steadies one that stands on the edge.
 */
void Counter::findOccupants(size_t zone)
{
    const Boundary &boundary = *places_[zone].tally.boundary;
    for (auto &[number, object] : objects_.all()) {
        Standing &standing = object.standings[zone];
        if (object.place && boundary.delay > StreamTime()) {
            standing.within = standing.side > 0;
        } else if (object.place) {
            const float depth = depthOf(*object.place, places_[zone]);
            const bool steadied = object.isAtRest() && standing.within && standing.side > 0;
            standing.within = depth >= (steadied ? -marginFor(*object.place, boundary) : 0);
        }
        standing.occupies =
            object.place && standing.within && isCounted(object.classes.leader(), boundary);
    }
}

void Counter::countOccupants()
{
    for (size_t i = 0; i < places_.size(); i++) {
        Tally &tally = places_[i].tally;
        tally.occupancy = 0;
        tally.occupancyByClass.clear();
        for (const auto &[number, object] : objects_.all()) {
            if (!object.standings[i].occupies)
                continue;
            tally.occupancy++;
            tally.occupancyByClass[countedName(object.classes.leader())]++;
        }
    }
}

/* A box that the frame cuts off stands just inside it, and so inside a zone that ends there. */
Point Counter::anchorOf(const Box &box, const Boundary &boundary) const
{
    const Point centre = box.centre();
    const float y = boundary.foothold == Foothold::Bottom ? box.y2 : centre.y;
    return {centre.x, std::min(y, static_cast<float>(frame_.height) - 1.5F)};
}

/* It is exact only within the margin of the zone. */
float Counter::depthOf(const Box &box, const Place &zone) const
{
    const Point anchor = anchorOf(box, *zone.tally.boundary);
    const Box near = grown(zone.extent, marginFor(box, *zone.tally.boundary));
    if (anchor.x < near.x1 || anchor.x > near.x2 || anchor.y < near.y1 || anchor.y > near.y2)
        return -std::numeric_limits<float>::infinity();
    return depthIn(zone.tally.points, anchor);
}

} // namespace nnpipe
