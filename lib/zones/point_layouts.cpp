#include "zones/point_layouts.h"

#include <algorithm>

namespace nnpipe {

std::vector<Point> PointLayouts::layOut(const std::string &name, const std::vector<Point> &points,
                                        Size frame)
{
    Drawing &drawing = drawings_[name];
    if (points != drawing.points) {
        drawing = {points, ZoneSpec::areShares(points) ? Size{1, 1} : frame};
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

} // namespace nnpipe
