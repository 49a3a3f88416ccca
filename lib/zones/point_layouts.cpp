#include "zones/point_layouts.h"

#include <algorithm>
#include <cmath>

#include "zones/polygon.h"

namespace nnpipe {

bool fitsIn(const std::vector<Point> &points, Size frame, float slack)
{
    const Box extent = Box::around(points);
    const Box whole = Box::of(frame);
    return extent.intersected(whole.grown(slack * scaleOf(whole))) == extent;
}

bool isAdjustment(const Drawing &earlier, const std::vector<Point> &points, Size present)
{
    /* As a share of the earlier extent's diagonal. */
    constexpr float kLargestNudge = 0.25F;
    if (ZoneSpec::areShares(earlier.points))
        return false;
    const auto isKept = [&](Point point) {
        return point != Point() && std::ranges::count(earlier.points, point) > 0;
    };
    if (std::ranges::any_of(points, isKept))
        return true;

    const Box extent = Box::around(points);
    const auto distanceTo = [&](const Box &other) {
        return std::max(distanceBetween({extent.x1, extent.y1}, {other.x1, other.y1}),
                        distanceBetween({extent.x2, extent.y2}, {other.x2, other.y2}));
    };
    const Box typed = Box::around(earlier.points);
    const Box laidOut = Transform::between(Box::of(earlier.drawnOn), Box::of(present)).apply(typed);
    return distanceTo(typed) <
           std::min(distanceTo(laidOut), kLargestNudge * std::hypot(typed.width(), typed.height()));
}

Size likelyFrameOf(const std::vector<Point> &points, Size earlier, Size present)
{
    constexpr float kOverhang = 0.1F;
    return !fitsIn(points, earlier, kOverhang) && fitsIn(points, present) ? present : earlier;
}

Size frameOfNewPoints(const std::string &name, const std::vector<Point> &points,
                      const KnownDrawings &known, Size present)
{
    if (ZoneSpec::areShares(points))
        return present;
    auto found =
        std::ranges::find_if(known, [&](const auto &one) { return one.second.points == points; });
    if (found == known.end())
        found = std::ranges::find_if(known, [&](const auto &one) {
            return one.first == name && isAdjustment(one.second, points, present);
        });
    return found == known.end() ? present : likelyFrameOf(points, found->second.drawnOn, present);
}

std::vector<Point> PointLayouts::layOut(const std::string &name, const std::vector<Point> &points,
                                        Size frame)
{
    Drawing &drawing = drawings_[name];
    if (points != drawing.points) {
        const Size drawnOn = drawing.points.empty() ? frameOfNewPoints(name, points, known_, frame)
                             : isAdjustment(drawing, points, frame)
                                 ? likelyFrameOf(points, drawing.drawnOn, frame)
                                 : frame;
        drawing = {points, ZoneSpec::areShares(points) ? Size{1, 1} : drawnOn};
        changed_ = true;
    }
    const Transform toFrame = Transform::between(Box::of(drawing.drawnOn), Box::of(frame));
    std::vector<Point> laidOut = points;
    for (Point &point : laidOut)
        point = toFrame.apply(point);
    return laidOut;
}

std::optional<PointLayouts::Drawings> PointLayouts::takeChanged(const ZoneSpecs *ignored)
{
    if (!std::exchange(changed_, false))
        return std::nullopt;
    std::erase_if(drawings_, [&](const auto &entry) {
        return !entry.first.empty() &&
               (!ignored || std::ranges::count(ignored->list, entry.first, &ZoneSpec::name) == 0);
    });
    return drawings_;
}

void AreaLayout::addKnown(const std::vector<DrawnArea> &areas)
{
    for (const DrawnArea &area : areas) {
        if (std::ranges::count(known_, area.rect, &DrawnArea::rect) == 0)
            known_.push_back(area);
    }
}

DrawnArea AreaLayout::place(const Rect &area, Size frame)
{
    if (const auto same = std::ranges::find(known_, area, &DrawnArea::rect); same != known_.end())
        return *same;

    const auto cornersOf = [](const Rect &rect) {
        const Box box = Box::of(rect);
        return std::vector<Point>{
            {box.x1, box.y1}, {box.x2, box.y1}, {box.x2, box.y2}, {box.x1, box.y2}};
    };
    const std::vector<Point> corners = cornersOf(area);
    const auto adjusted = std::ranges::find_if(known_, [&](const DrawnArea &one) {
        return isAdjustment({cornersOf(one.rect), one.drawnOn}, corners, frame);
    });
    known_ = {{area, adjusted == known_.end() ? frame
                                              : likelyFrameOf(corners, adjusted->drawnOn, frame)}};
    return known_.front();
}

} // namespace nnpipe
