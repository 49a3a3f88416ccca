#include "core/geometry.h"

#include <algorithm>

namespace nnpipe {

Box Box::of(const Rect &rect)
{
    return {static_cast<float>(rect.x), static_cast<float>(rect.y),
            static_cast<float>(rect.right()), static_cast<float>(rect.bottom())};
}

Box Box::around(std::span<const Point> points)
{
    Box box = {points[0].x, points[0].y, points[0].x, points[0].y};
    for (const Point &point : points)
        box = {std::min(box.x1, point.x), std::min(box.y1, point.y), std::max(box.x2, point.x),
               std::max(box.y2, point.y)};
    return box;
}

float Box::iou(const Box &other) const
{
    const Box both = intersected(other);
    return both.empty() ? 0 : both.area() / (area() + other.area() - both.area());
}

Transform Transform::between(const Box &from, const Box &to)
{
    const double x = static_cast<double>(to.width()) / from.width();
    const double y = static_cast<double>(to.height()) / from.height();
    return {x, y, to.x1 - from.x1 * x, to.y1 - from.y1 * y};
}

Point Transform::apply(const Point &point) const
{
    return {static_cast<float>(point.x * scaleX + shiftX),
            static_cast<float>(point.y * scaleY + shiftY)};
}

Box Transform::apply(const Box &box) const
{
    const Point first = apply(Point{box.x1, box.y1});
    const Point second = apply(Point{box.x2, box.y2});
    return {first.x, first.y, second.x, second.y};
}

} // namespace nnpipe
