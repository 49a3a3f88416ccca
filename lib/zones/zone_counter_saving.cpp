/* What a zone counter saves of itself, and how it goes on from that. */

#include "zones/zone_counter.h"

namespace nnpipe {

namespace {

using std::chrono::milliseconds;

/* After a longer restart, an object's velocity no longer says which new object it is. */
constexpr StreamTime kLongestBriefRestart = std::chrono::seconds(3);

std::optional<size_t> indexOfPlace(const SavedCounts &saved, const std::string &name, bool isLine)
{
    const auto found = std::ranges::find_if(saved.places, [&](const SavedCounts::Place &place) {
        return place.isLine == isLine && place.name == name;
    });
    return found == saved.places.end() ? std::nullopt : std::optional(found - saved.places.begin());
}

void restoreStays(CountedObject &object, const SavedCounts::Object &one, const SavedCounts &saved)
{
    for (const SavedCounts::Stay &stay : one.stays) {
        const std::optional<size_t> zone = indexOfPlace(saved, stay.zone, false);
        if (!zone)
            continue;
        object.trackId = stay.trackId;
        object.zoneStates[*zone] = {.side = 1,
                                    .category = stay.category,
                                    .trackId = stay.trackId,
                                    .enteredAt = object.lastSeen - stay.duration,
                                    .hasDwelt = stay.hasDwelt,
                                    .within = true,
                                    .occupies = true};
    }
}

/* The object is then like one that the detector has missed for a moment. */
void restoreMotion(CountedObject &object, const SavedCounts::Motion &motion,
                   const SavedCounts &saved)
{
    object.interrupted = false;
    object.velocity = motion.velocity;
    object.trackId = motion.trackId;
    for (const SavedCounts::LineSide &one : motion.sides) {
        if (const std::optional<size_t> line = indexOfPlace(saved, one.line, true))
            object.zoneStates[*line] = {.side = one.side, .wentThrough = one.wentThrough};
    }
}

} // namespace

void ZoneCounter::restore(const SavedCounts &saved, bool isLive)
{
    frame_ = saved.frame;
    for (const SavedCounts::Place &one : saved.places) {
        auto spec = std::make_shared<ZoneSpec>(ZoneSpec{one.name, one.points});
        spec->points.resize(one.isLine ? 2 : std::max<size_t>(one.points.size(), 3));
        spec->anchor = one.anchor;
        places_.push_back(
            {{.spec = spec, .classes = one.classes, .since = one.since, .drawnOn = one.drawnOn}});
        ZoneCounts &counts = places_.back().counts;
        for (const auto &[name, inOut] : one.classes)
            counts.inOut = {counts.inOut[0] + inOut[0], counts.inOut[1] + inOut[1]};
        if (!one.intervals.empty()) {
            counts.interval = one.intervals.back();
            counts.history = std::make_shared<const std::vector<IntervalCounts>>(
                one.intervals.begin(), one.intervals.end() - 1);
        }
        places_.back().limits = {OccupancyLimit(true, one.passedLimits[0]),
                                 OccupancyLimit(false, one.passedLimits[1])};
    }

    /* It is negative if a board has started with its clock behind. */
    const StreamTime downtime = std::chrono::system_clock::now() - saved.time;
    const bool isBrief = isLive && downtime > StreamTime() && downtime < kLongestBriefRestart;
    for (const SavedCounts::Object &one : saved.objects) {
        const bool moves = one.motion && isBrief;
        if (!moves && one.stays.empty())
            continue;
        CountedObject &object = objects_.add();
        object.moveTo(one.box,
                      moves ? -downtime - one.motion->unseen : -std::max(downtime, StreamTime()));
        object.interrupted = true;
        object.restored = isBrief;
        object.savedBox = one.box;
        object.noteScore(1);
        object.classes.add(one.category, one.observations, 0);
        object.zoneStates.resize(places_.size());
        restoreStays(object, one, saved);
        if (moves)
            restoreMotion(object, *one.motion, saved);
    }
    std::erase_if(objects_.all(), [](const auto &entry) { return !entry.second.confirmed(); });
}

SavedCounts ZoneCounter::save()
{
    changed_ = false;
    for (auto &[number, object] : objects_.all())
        object.savedBox = object.box;
    return snapshot();
}

SavedCounts ZoneCounter::snapshot() const
{
    SavedCounts saved = {updatedAt_, frame_};
    for (const auto &[counts, extent, limits] : places_) {
        auto intervals = counts.history ? *counts.history : std::vector<IntervalCounts>();
        intervals.push_back(counts.interval);
        saved.places.push_back({counts.spec->name,
                                counts.spec->isLine(),
                                counts.spec->points,
                                counts.drawnOn,
                                counts.since,
                                counts.classes,
                                counts.spec->anchor,
                                std::move(intervals),
                                {limits[0].passed(), limits[1].passed()}});
    }
    for (const auto &[number, object] : objects_.all()) {
        SavedCounts::Object one = saveObject(object);
        if (!one.stays.empty() || (one.motion && !one.motion->sides.empty()))
            saved.objects.push_back(std::move(one));
    }
    return saved;
}

SavedCounts::Object ZoneCounter::saveObject(const CountedObject &object) const
{
    if (!object.confirmed())
        return {};
    SavedCounts::Object saved = {object.classes.leader(), object.classes.leadersObservations(),
                                 object.box};
    if (!object.isAtRest() && !object.interrupted && !object.superseded)
        saved.motion = {object.velocity, std::chrono::floor<milliseconds>(now_ - object.lastSeen),
                        object.trackId};
    for (size_t i = 0; i < places_.size(); i++) {
        const ZoneSpec &spec = *places_[i].counts.spec;
        const ZoneState &state = object.zoneStates[i];
        if (!spec.isLine() && state.side > 0)
            saved.stays.push_back(
                {spec.name, state.category, state.trackId,
                 std::chrono::floor<milliseconds>(object.lastSeen - state.enteredAt),
                 state.hasDwelt});
        if (spec.isLine() && state.side != 0 && saved.motion)
            saved.motion->sides.push_back({spec.name, state.side, state.wentThrough});
    }
    return saved;
}

} // namespace nnpipe
