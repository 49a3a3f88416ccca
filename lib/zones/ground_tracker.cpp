#include "zones/ground_tracker.h"

#include <cmath>
#include <utility>

#include "zones/ground_plane.h"
#include "zones/polygon.h"

namespace nnpipe {

namespace {

constexpr StreamTime kSpeedWindow = std::chrono::seconds(1);
/* Over a shorter time, the jitter of a box would be most of the speed. */
constexpr StreamTime kShortestSpeedWindow = std::chrono::milliseconds(400);
constexpr StreamTime kLongestPathGap = std::chrono::seconds(10);

/* The middle of the bottom edge is not the object's foot if the frame cuts that edge off. */
std::optional<Point> footOf(const Box &box, const FrameStamp &stamp)
{
    const Orientation &orientation = stamp.display.orientation;
    const Box upright = orientation.apply(box, stamp.size);
    const Box inner = Box::of(orientation.apply(stamp.size)).grown(-1);
    if (upright.x1 < inner.x1 || upright.x2 > inner.x2 || upright.y2 > inner.y2)
        return std::nullopt;
    return anchorOf(box, AnchorPoint::Bottom, orientation, stamp.size);
}

} // namespace

void GroundTracker::update(const GroundSpec &ground, const FrameStamp &stamp, PointLayouts &layouts,
                           FrameResults &results)
{
    if (!stamp.continues(std::exchange(last_, stamp)) || ground != ground_)
        paths_.clear();
    ground_ = ground;
    std::erase_if(paths_, [&](const auto &entry) {
        return stamp.time - entry.second.back().time > kLongestPathGap;
    });

    const GroundPlane plane(layouts.layOut("", ground.points, stamp.size), ground.positions);
    const auto positionOf = [&](const Box &box) {
        const std::optional<Point> foot = footOf(box, stamp);
        return foot ? plane.positionOf(*foot) : std::nullopt;
    };
    const auto locate = [&](Detection &one) {
        /* A box that the tracker has moved ahead is no measurement. */
        const std::optional<Point> seen = positionOf(one.observedBox.value_or(one.box));
        if (seen && one.trackId)
            extend(paths_[one.trackId],
                   {stamp.time - (one.observedBox ? results.age : StreamTime()), *seen});
        const auto path = paths_.find(one.trackId);
        one.ground.reset();
        if (const std::optional<Point> position = positionOf(one.box))
            one.ground = {*position, path == paths_.end() ? std::nullopt : speedOf(path->second)};
    };
    if (results.detections)
        std::ranges::for_each(*results.detections, locate);
    std::ranges::for_each(results.overLimit, locate);
}

void GroundTracker::extend(Path &path, const Sample &sample)
{
    if (!path.empty() && sample.time <= path.back().time)
        return;
    path.push_back(sample);
    while (path.size() > 2 && sample.time - path[1].time >= kSpeedWindow)
        path.pop_front();
}

/* The slope of the least-squares line through the positions. */
std::optional<float> GroundTracker::speedOf(const Path &path)
{
    if (path.back().time - path.front().time < kShortestSpeedWindow)
        return std::nullopt;
    const auto secondsOf = [&](const Sample &sample) {
        return std::chrono::duration<double>(sample.time - path.front().time).count();
    };
    double mean = 0;
    for (const Sample &sample : path)
        mean += secondsOf(sample) / static_cast<double>(path.size());
    double spread = 0;
    double x = 0;
    double y = 0;
    for (const Sample &sample : path) {
        const double offset = secondsOf(sample) - mean;
        spread += offset * offset;
        x += offset * sample.position.x;
        y += offset * sample.position.y;
    }
    return std::hypot(x, y) / spread;
}

void GroundTracker::addToEvents(std::vector<Event> &events) const
{
    for (Event &event : events) {
        const auto path = paths_.find(event.trackId);
        if (path != paths_.end() && last_.time - path->second.back().time <= kSpeedWindow)
            event.ground = {path->second.back().position, speedOf(path->second)};
    }
}

} // namespace nnpipe
