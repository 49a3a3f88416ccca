#include <cmath>
#include <limits>
#include <utility>

#include "zones/polygon.h"
#include "zones/seconds.h"
#include "zones/zone_counter.h"

namespace nnpipe {

namespace {

/* One stray box moves nothing. */
constexpr int kHitsToDebounce = 2;
/* When inferences are so many seconds apart, a second observation may never come. */
constexpr float kLongInterval = 0.15F;
/* An object is saved again if it overlaps its saved box by less. A crash may come at any time. */
constexpr float kSavedOverlap = 0.6F;

float marginFor(const Box &box, const ZoneSpec &spec)
{
    return spec.margin * scaleOf(box);
}

bool canCount(const CountedObject &object)
{
    return object.confirmed() && isCredible(object);
}

bool isCounted(const Category &category, const ZoneSpec &spec)
{
    return spec.classes.matches(category.classId, category.label);
}

} // namespace

/* An object is followed from its first observation, but counts only once it is confirmed and
 * credible.
 */
void ZoneCounter::count(const FrameResults &results, StreamTime time, StreamTime memory)
{
    objects_.observe(results, time);
    objects_.expire(memory, [&](CountedObject &object) { lose(object); });
    for (auto &[number, object] : objects_.all()) {
        if (object.misses > 0)
            continue;
        object.zoneStates.resize(places_.size());
        for (size_t i = 0; i < places_.size(); i++) {
            if (places_[i].counts.spec->isLine())
                seeAtLine(object, i);
            else
                seeInZone(object, i);
            const int side = object.zoneStates[i].side;
            changed_ |= (places_[i].counts.spec->isLine() ? side != 0 : side > 0) &&
                        canCount(object) && object.box.iou(object.savedBox) < kSavedOverlap;
        }
    }
}

/* The margin lies outside, so that a zone may be thin or end at the frame's edge. */
void ZoneCounter::seeInZone(CountedObject &object, size_t zone)
{
    const ZoneSpec &spec = *places_[zone].counts.spec;
    ZoneState &zoneState = object.zoneStates[zone];
    const StreamTime time = object.lastSeen;
    const float depth = depthOf(object.box, places_[zone]);
    const float margin = marginFor(object.box, spec);

    if (zoneState.side <= 0) {
        const bool inside = depth >= 0 && isCounted(object.classes.leader(), spec);
        if (!isDebounced(object, zone, inside, depth > margin) || !object.classes.settled())
            return;
        enter(object, zone);
    } else if (isDebounced(object, zone, depth < -margin, true)) {
        leave(object, zone, zoneState.doubtedSince, false);
        return;
    }

    if (zoneState.pendingHits == 0 && spec.dwell && time - zoneState.enteredAt >= *spec.dwell &&
        isCounted(object.classes.leader(), spec) && !std::exchange(zoneState.hasDwelt, true))
        report(EventType::Dwell, object, zone).duration = time - zoneState.enteredAt;
}

/* One observation may be a stray box, so alone it is believed only where the object was heading. */
void ZoneCounter::seeAtLine(CountedObject &object, size_t line)
{
    const ZoneCounts &counts = places_[line].counts;
    const Point start = counts.points[0];
    const Point end = counts.points[1];
    const Point from = anchorOf(object.previousBox, *counts.spec);
    const Point to = anchorOf(object.box, *counts.spec);
    ZoneState &zoneState = object.zoneStates[line];

    const float offset = offsetFrom(start, end, to);
    const auto isOnThisSide = [&](Point point) {
        return (offsetFrom(start, end, point) > 0) == (offset > 0);
    };
    const bool expected = isOnThisSide(anchorOf(object.expectedBox, *counts.spec));
    if (!isOnThisSide(from))
        zoneState.wentThrough =
            sideOf(from, to, start) * sideOf(from, to, end) <= 0 && (expected || !object.resumed);

    const float margin = marginFor(object.box, *counts.spec);
    const int side = std::abs(offset) <= margin ? 0 : offset > 0 ? 1 : -1;
    zoneState.approach.see(offset, margin, expected, object.lastSeen);
    const int stay = zoneState.approach.sideOfStay(counts.spec->delay);
    if (zoneState.side == 0)
        zoneState.side = side != 0 ? side : stay != 0 ? stay : zoneState.approach.sideOfStart();
    else if (isDebounced(object, line, side == -zoneState.side, expected) ||
             (stay == -zoneState.side && canCount(object)))
        cross(object, line);
}

void ZoneCounter::lose(CountedObject &object)
{
    for (size_t i = 0; i < places_.size(); i++) {
        const ZoneSpec &spec = *places_[i].counts.spec;
        const ZoneState &zoneState = object.zoneStates[i];
        if (spec.isLine())
            continue;
        /* Its entry was only waiting for its class to settle. */
        if (zoneState.side <= 0 && zoneState.pendingHits == kHitsToDebounce && canCount(object) &&
            !object.superseded && object.lastSeen - zoneState.doubtedSince >= spec.delay)
            enter(object, i);
        if (zoneState.side > 0)
            leave(object, i, zoneState.pendingHits > 0 ? zoneState.doubtedSince : object.lastSeen,
                  zoneState.pendingHits == 0);
    }
    forgetSides(object);
}

void ZoneCounter::forgetSides(CountedObject &object)
{
    for (size_t i = 0; i < places_.size(); i++) {
        const ZoneSpec &spec = *places_[i].counts.spec;
        ZoneState &zoneState = object.zoneStates[i];
        /* A fast car may be seen only once beyond the line, and a walker only within the margin. */
        const bool wentOver =
            (zoneState.pendingHits > 0 && spec.delay == StreamTime()) ||
            (zoneState.side != 0 && zoneState.approach.sideOfEnd(spec.delay) == -zoneState.side);
        if (spec.isLine() && wentOver && canCount(object) && !object.superseded)
            cross(object, i);
        if (spec.isLine() || zoneState.side <= 0)
            zoneState = {.within = zoneState.within, .occupies = zoneState.occupies};
    }
}

bool ZoneCounter::isDebounced(CountedObject &object, size_t index, bool doubted, bool clearly) const
{
    ZoneState &zoneState = object.zoneStates[index];
    if (zoneState.pendingHits == 0)
        zoneState.doubtedSince = object.lastSeen;
    const bool sparse = secondsOf(objects_.interval()) >= kLongInterval;
    const int weight = sparse && clearly ? kHitsToDebounce : 1;
    zoneState.pendingHits = doubted ? std::min(zoneState.pendingHits + weight, kHitsToDebounce) : 0;
    return canCount(object) && zoneState.pendingHits == kHitsToDebounce &&
           object.lastSeen - zoneState.doubtedSince >= places_[index].counts.spec->delay;
}

void ZoneCounter::enter(CountedObject &object, size_t zone)
{
    ZoneState &zoneState = object.zoneStates[zone];
    zoneState = {.side = 1,
                 .category = object.classes.leader(),
                 .trackId = object.trackId,
                 .enteredAt = zoneState.doubtedSince,
                 .within = true};
    addInOut(zone, zoneState.category, 0);
    report(EventType::Enter, object, zone);
}

void ZoneCounter::leave(CountedObject &object, size_t zone, StreamTime time, bool lost)
{
    ZoneState &zoneState = object.zoneStates[zone];
    addInOut(zone, zoneState.category, 1);
    Event &event = report(EventType::Leave, object, zone);
    event.duration = time - zoneState.enteredAt;
    event.lost = lost;
    zoneState = {};
}

void ZoneCounter::cross(CountedObject &object, size_t line)
{
    const ZoneSpec &spec = *places_[line].counts.spec;
    ZoneState &zoneState = object.zoneStates[line];
    zoneState.side = -zoneState.side;
    zoneState.pendingHits = 0;
    if (!zoneState.wentThrough || !isCounted(object.classes.leader(), spec))
        return;
    const size_t way = zoneState.side > 0 ? 0 : 1;
    addInOut(line, object.classes.leader(), way);
    report(EventType::Cross, object, line).direction = spec.directions.at(way);
}

Event &ZoneCounter::report(EventType type, const CountedObject &object, size_t index)
{
    changed_ = true;
    const ZoneState &zoneState = object.zoneStates[index];
    const bool crossing = type == EventType::Cross;
    return events_.emplace_back(Event{ids_.next(), type, places_[index].counts.spec->name,
                                      crossing ? object.classes.leader() : zoneState.category,
                                      crossing ? object.trackId : zoneState.trackId, object.box});
}

void ZoneCounter::addInOut(size_t index, const Category &category, size_t way)
{
    ZoneCounts &counts = places_[index].counts;
    counts.inOut.at(way)++;
    counts.interval.inOut.at(way)++;
    counts.classes[countedName(category)].at(way)++;
}

/*
 * Events wait for proof, which would make the occupancy late. So it follows a moving object at
 * once, and the margin only steadies one that stands on the edge.
 */
void ZoneCounter::findOccupants(size_t zone)
{
    const ZoneSpec &spec = *places_[zone].counts.spec;
    for (auto &[number, object] : objects_.all()) {
        ZoneState &zoneState = object.zoneStates[zone];
        if (object.place && spec.delay > StreamTime()) {
            zoneState.within = zoneState.side > 0;
        } else if (object.place) {
            const float depth = depthOf(*object.place, places_[zone]);
            const bool steadied = object.isAtRest() && zoneState.within && zoneState.side > 0;
            zoneState.within = depth >= (steadied ? -marginFor(*object.place, spec) : 0);
        }
        zoneState.occupies =
            object.place && zoneState.within && isCounted(object.classes.leader(), spec);
    }
}

void ZoneCounter::countOccupants()
{
    for (size_t i = 0; i < places_.size(); i++) {
        ZoneCounts &counts = places_[i].counts;
        counts.occupancy = 0;
        counts.occupancyByClass.clear();
        for (const auto &[number, object] : objects_.all()) {
            if (!object.zoneStates[i].occupies)
                continue;
            counts.occupancy++;
            counts.occupancyByClass[countedName(object.classes.leader())]++;
        }
    }
}

void ZoneCounter::checkLimits(Place &place, const ZoneSpec &spec, StreamTime step)
{
    for (OccupancyLimit &limit : place.limits) {
        const auto change = limit.update(spec, place.counts.occupancy, step);
        if (!change)
            continue;
        changed_ = true;
        events_.push_back({.id = ids_.next(),
                           .type = EventType::Occupancy,
                           .place = place.counts.spec->name,
                           .duration = change->duration,
                           .occupancy = change->what});
    }
}

Point ZoneCounter::anchorOf(const Box &box, const ZoneSpec &spec) const
{
    return nnpipe::anchorOf(box, spec.anchor, orientation_, frame_);
}

/* It is exact only within the margin of the zone. */
float ZoneCounter::depthOf(const Box &box, const Place &zone) const
{
    const Point anchor = anchorOf(box, *zone.counts.spec);
    const Box near = zone.extent.grown(marginFor(box, *zone.counts.spec));
    if (anchor.x < near.x1 || anchor.x > near.x2 || anchor.y < near.y1 || anchor.y > near.y2)
        return -std::numeric_limits<float>::infinity();
    return depthIn(zone.counts.points, anchor);
}

} // namespace nnpipe
