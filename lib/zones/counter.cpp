#include "zones/counter.h"

#include <cmath>

#include "zones/plane_figures.h"

namespace nnpipe {

namespace {

/* One stray box moves nothing. */
constexpr int kSightingsToConvince = 2;
/* The tracker waits for so many inferences, however long they take. */
constexpr int kMissesForgiven = 2;

float marginFor(const Box &box, const Boundary &boundary)
{
    return boundary.margin * std::sqrt(std::max(box.area(), 0.0F));
}

bool isCounted(const Category &category, const Boundary &boundary)
{
    return boundary.classes.matches(category.classId, category.label);
}

} // namespace

Counter::Counter(const PostprocessSettings &settings, Notify warn)
    : zones_(settings.zones), lines_(settings.lines),
      ownMemory_(settings.trackMemory.valueOr(kDefaultTrackMemory)), warn_(std::move(warn))
{
    for (const std::shared_ptr<const Boundaries> &set : {*zones_, *lines_}) {
        for (size_t i = 0; set && i < set->list.size(); i++)
            tallies_.push_back({{set, &set->list[i]}});
    }
}

bool Counter::isFor(const PostprocessSettings &settings) const
{
    return *settings.zones == *zones_ && *settings.lines == *lines_;
}

void Counter::update(Results &results, Time now, bool continues)
{
    if (!continues) {
        for (auto &[identity, subject] : subjects_)
            lose(subject);
        subjects_.clear();
        inferredAt_.reset();
    }
    if (results.frame != frame_)
        place(results);

    if (const Time time = now - results.age; results.detections && time > inferredAt_) {
        inferredAt_ = time;
        const Time memory = results.trackMemory.value_or(ownMemory_);
        for (const Detection &detection : *results.detections)
            see(detection, time);
        for (auto known = subjects_.begin(); known != subjects_.end();) {
            Subject &subject = known->second;
            const bool gone = subject.seenAt < time && ++subject.misses > kMissesForgiven &&
                              time - subject.seenAt > memory;
            if (gone)
                lose(subject);
            known = gone ? subjects_.erase(known) : std::next(known);
        }
    }

    results.tallies.insert(results.tallies.end(), tallies_.begin(), tallies_.end());
    std::ranges::move(events_, std::back_inserter(results.events));
    events_.clear();
}

void Counter::place(const Results &results)
{
    frame_ = results.frame;
    const Box whole = Box::of(frame_);
    for (Tally &tally : tallies_) {
        const Boundary &boundary = *tally.boundary;
        tally.points = boundary.points;
        if (Boundary::areShares(boundary.points)) {
            for (Point &point : tally.points)
                point = {point.x * whole.x2, point.y * whole.y2};
        }
        if (const Box extent = Box::around(tally.points); extent.intersected(whole) != extent)
            warn_(
                fmt::format("{}: '{}' reaches outside the {}x{} frame. If it was drawn on another "
                            "size, give its points as shares from 0 to 1.",
                            (boundary.isLine() ? lines_ : zones_).origin(), boundary.name,
                            frame_.width, frame_.height));
    }
}

/* A track is followed from its first sighting, but counts only once it is confirmed. */
void Counter::see(const Detection &detection, Time time)
{
    Subject &subject = subjects_[detection.identity];
    const Box box = detection.seenIn.value_or(detection.box);
    const Box before = subject.standings.empty() ? box : subject.box;
    subject = {detection.category, detection.trackId, box, time, 0, std::move(subject.standings)};
    subject.standings.resize(tallies_.size());
    for (size_t i = 0; i < tallies_.size(); i++) {
        if (tallies_[i].boundary->isLine())
            seeAtLine(subject, i, before, time);
        else
            seeInZone(subject, i, time);
    }
}

/* The margin lies outside, so that a zone may be thin or end at the frame's edge. */
void Counter::seeInZone(Subject &subject, size_t zone, Time time)
{
    const Boundary &boundary = *tallies_[zone].boundary;
    Standing &standing = subject.standings[zone];
    const bool inside = standing.side > 0;
    if (!inside && !isCounted(subject.category, boundary))
        return;

    const float depth = depthIn(tallies_[zone].points, footOf(subject.box, boundary));
    const bool doubted = inside ? depth < -marginFor(subject.box, boundary) : depth >= 0;
    if (isConvinced(subject, zone, doubted, time)) {
        if (inside) {
            leave(subject, zone, standing.doubtedSince, false);
            return;
        }
        standing = {.side = 1, .category = subject.category, .enteredAt = standing.doubtedSince};
        count(zone, standing.category, 0);
        report(EventType::Enter, subject, zone);
    }
    if (standing.side > 0 && standing.doubts == 0 && boundary.dwell &&
        time - standing.enteredAt >= *boundary.dwell && !std::exchange(standing.hasDwelt, true))
        report(EventType::Dwell, subject, zone).duration = time - standing.enteredAt;
}

void Counter::seeAtLine(Subject &subject, size_t line, const Box &before, Time time)
{
    const Boundary &boundary = *tallies_[line].boundary;
    const Point start = tallies_[line].points[0];
    const Point end = tallies_[line].points[1];
    const Point from = footOf(before, boundary);
    const Point to = footOf(subject.box, boundary);
    Standing &standing = subject.standings[line];

    const float offset = offsetFrom(start, end, to);
    if ((offset > 0) != (offsetFrom(start, end, from) > 0))
        standing.wentThrough = sideOf(from, to, start) * sideOf(from, to, end) <= 0;

    const int side = std::abs(offset) <= marginFor(subject.box, boundary) ? 0 : offset > 0 ? 1 : -1;
    if (standing.side == 0)
        standing.side = side;
    else if (isConvinced(subject, line, side == -standing.side, time))
        cross(subject, line);
}

void Counter::lose(Subject &subject)
{
    for (size_t i = 0; i < tallies_.size(); i++) {
        const Boundary &boundary = *tallies_[i].boundary;
        const Standing &standing = subject.standings[i];
        if (!boundary.isLine() && standing.side > 0)
            leave(subject, i, standing.doubts > 0 ? standing.doubtedSince : subject.seenAt,
                  standing.doubts == 0);
        /* A fast car may be seen only once beyond the line. */
        if (boundary.isLine() && standing.doubts > 0 && subject.trackId && boundary.delay == Time())
            cross(subject, i);
    }
}

bool Counter::isConvinced(Subject &subject, size_t index, bool doubted, Time time) const
{
    Standing &standing = subject.standings[index];
    if (standing.doubts == 0)
        standing.doubtedSince = time;
    standing.doubts = doubted ? std::min(standing.doubts + 1, kSightingsToConvince) : 0;
    return subject.trackId && standing.doubts == kSightingsToConvince &&
           time - standing.doubtedSince >= tallies_[index].boundary->delay;
}

void Counter::leave(Subject &subject, size_t zone, Time time, bool lost)
{
    Standing &standing = subject.standings[zone];
    count(zone, standing.category, 1);
    Event &event = report(EventType::Leave, subject, zone);
    event.duration = time - standing.enteredAt;
    event.lost = lost;
    standing = {};
}

void Counter::cross(Subject &subject, size_t line)
{
    const Boundary &boundary = *tallies_[line].boundary;
    Standing &standing = subject.standings[line];
    standing.side = -standing.side;
    standing.doubts = 0;
    if (!standing.wentThrough || !isCounted(subject.category, boundary))
        return;
    const size_t way = standing.side > 0 ? 0 : 1;
    count(line, subject.category, way);
    report(EventType::Cross, subject, line).direction = boundary.directions.at(way);
}

Event &Counter::report(EventType type, const Subject &subject, size_t index)
{
    return events_.emplace_back(
        Event{ids_.next(), type, tallies_[index].boundary->name,
              type == EventType::Cross ? subject.category : subject.standings[index].category,
              subject.trackId, subject.box});
}

void Counter::count(size_t index, const Category &category, size_t way)
{
    Tally &tally = tallies_[index];
    tally.passes.at(way)++;
    tally.classes[category.label.empty() ? std::to_string(category.classId) : category.label].at(
        way)++;
}

/* A box that the frame cuts off stands just inside it, and so inside a zone that ends there. */
Point Counter::footOf(const Box &box, const Boundary &boundary) const
{
    const Point centre = box.centre();
    const float y = boundary.foothold == Foothold::Bottom ? box.y2 : centre.y;
    return {centre.x, std::min(y, static_cast<float>(frame_.height) - 1.5F)};
}

} // namespace nnpipe
