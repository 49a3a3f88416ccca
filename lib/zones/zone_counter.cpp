#include "zones/zone_counter.h"

#include <utility>

#include "zones/intervals.h"
#include "zones/point_layouts.h"

namespace nnpipe {

namespace {

using WallClock = std::chrono::system_clock;

} // namespace

void ZoneCounter::reset()
{
    const WallClock::time_point now = WallClock::now();
    for (Place &place : places_)
        place.counts.reset(now);
    changed_ = true;
}

void ZoneCounter::update(const ZoneSettings &settings, const FrameStamp &stamp,
                         FrameResults &results)
{
    updatedAt_ = WallClock::now();
    const StreamTime step = follow(stamp, results.frame);
    orientation_ = results.orientation;
    if (configured_ != std::array{*settings.zones, *settings.lines})
        configure(settings);
    advanceIntervals(settings);

    if (results.detections) {
        const std::chrono::milliseconds ownMemory(
            settings.trackMemory.valueOr(kDefaultTrackMemory));
        if (const StreamTime time = now_ - results.age; objects_.isNew(time))
            count(results, time, results.trackMemory.value_or(ownMemory));
        objects_.locate(results, now_);
        for (size_t i = 0; i < places_.size(); i++) {
            if (!places_[i].counts.spec->isLine())
                findOccupants(i);
        }
    }
    countOccupants();
    if (results.detections && !results.partial) {
        for (Place &place : places_)
            checkLimits(place, *place.counts.spec, step);
    }

    for (const Place &place : places_)
        results.zoneCounts.push_back(place.counts);
    std::ranges::move(events_, std::back_inserter(results.events));
    events_.clear();
}

/* Returns the time since the last frame, or 0 after a gap. */
StreamTime ZoneCounter::follow(const FrameStamp &stamp, Size frame)
{
    StreamTime step = {};
    if (const std::optional<FrameStamp> last = std::exchange(stamp_, stamp)) {
        now_ += stamp.epoch == last->epoch ? stamp.time - last->time : StreamTime(1);
        if (stamp.epoch != last->epoch || stamp.gaps != last->gaps) {
            for (auto &[number, object] : objects_.all())
                forgetSides(object);
            objects_.interrupt();
        } else {
            step = stamp.time - last->time;
        }
    }

    const Size before = std::exchange(frame_, frame);
    if (frame == before)
        return step;
    for (auto &[number, object] : objects_.all())
        object.rescale(Transform::between(Box::of(before), Box::of(frame)));
    for (Place &place : places_)
        layOut(place);
    changed_ = true;
    return step;
}

void ZoneCounter::advanceIntervals(const ZoneSettings &settings)
{
    /* The frames of 1/30 s add up to a little less than whole seconds. */
    const auto time = std::chrono::round<std::chrono::milliseconds>(
        followsClock_ ? updatedAt_.time_since_epoch() : now_);
    for (Place &place : places_) {
        ZoneCounts &counts = place.counts;
        counts.reportsInterval = static_cast<bool>(settings.interval);
        const std::optional<IntervalCounts> ended =
            advanceInterval(counts, time, settings.interval.valueOr(kUsualInterval), followsClock_);
        changed_ |= ended.has_value();
        if (ended && counts.reportsInterval)
            events_.push_back({.id = ids_.next(),
                               .type = EventType::Interval,
                               .place = counts.spec->name,
                               .interval = *ended,
                               .spec = counts.spec});
    }
}

void ZoneCounter::configure(const ZoneSettings &settings)
{
    configured_ = {*settings.zones, *settings.lines};
    std::vector<Place> before = std::exchange(places_, {});
    /* For each place its index in `before`, or that list's size if it is new. */
    std::vector<size_t> sources;
    std::vector<bool> moved;
    const WallClock::time_point now = WallClock::now();
    for (const auto *setting : {&settings.zones, &settings.lines}) {
        const std::shared_ptr<const ZoneSpecs> &set = **setting;
        for (size_t i = 0; set && i < set->list.size(); i++) {
            const ZoneSpec &spec = set->list[i];
            const auto known = std::ranges::find_if(before, [&](const Place &place) {
                const ZoneSpec &other = *place.counts.spec;
                return other.name == spec.name && other.isLine() == spec.isLine();
            });
            const bool isNew = known == before.end();
            sources.push_back(known - before.begin());
            moved.push_back(isNew || known->counts.spec->points != spec.points ||
                            known->counts.spec->anchor != spec.anchor);
            places_.push_back(isNew ? Place{{.since = now}} : *known);
            /* One that is renamed keeps its place, though not its counts. */
            const auto renamed = std::ranges::find_if(before, [&](const Place &place) {
                return place.counts.spec->points == spec.points;
            });
            if (isNew && renamed != before.end()) {
                places_.back().counts.spec = renamed->counts.spec;
                places_.back().counts.drawnOn = renamed->counts.drawnOn;
            }
            redefine(places_.back(), {set, &spec}, setting->origin());
        }
    }

    /* A zone that is gone has no limits, so its alarms end. */
    for (size_t i = 0; i < before.size(); i++) {
        if (std::ranges::count(sources, i) == 0)
            checkLimits(before[i], {}, {});
    }

    for (auto &[number, object] : objects_.all()) {
        const std::vector<ZoneState> zoneStates = std::exchange(object.zoneStates, {});
        for (size_t i = 0; i < places_.size(); i++) {
            /* A line that is moved past an object has not been crossed. */
            const bool kept =
                sources[i] < before.size() && !(moved[i] && places_[i].counts.spec->isLine());
            object.zoneStates.push_back(kept ? zoneStates[sources[i]] : ZoneState());
        }
    }
    changed_ = true;
}

void ZoneCounter::redefine(Place &place, std::shared_ptr<const ZoneSpec> spec,
                           const std::string &origin)
{
    const std::shared_ptr<const ZoneSpec> earlier =
        std::exchange(place.counts.spec, std::move(spec));
    const std::vector<Point> &points = place.counts.spec->points;
    if (!earlier)
        place.counts.drawnOn = frameOfNewPoints(place.counts.spec->name, points, known_, frame_);
    else if (!isAdjustment({earlier->points, place.counts.drawnOn}, points, frame_))
        place.counts.drawnOn = frame_;
    layOut(place);

    if ((!earlier || earlier->points != points) && !fitsIn(points, place.counts.drawnOn))
        warn_(fmt::format("{}: '{}' reaches outside the {}x{} frame. If it was drawn on another "
                          "size, give its points as shares from 0 to 1.",
                          origin, place.counts.spec->name, place.counts.drawnOn.width,
                          place.counts.drawnOn.height));
}

void ZoneCounter::layOut(Place &place) const
{
    const std::vector<Point> &given = place.counts.spec->points;
    place.counts.drawnOn = likelyFrameOf(given, place.counts.drawnOn, frame_);

    const Transform toFrame = Transform::between(
        Box::of(ZoneSpec::areShares(given) ? Size{1, 1} : place.counts.drawnOn), Box::of(frame_));
    place.counts.points.clear();
    for (const Point &point : given)
        place.counts.points.push_back(toFrame.apply(point));
    place.extent = Box::around(place.counts.points);
}

} // namespace nnpipe
