#include "zones/polygon.h"

#include <cmath>
#include <limits>

namespace nnpipe {

float distanceFromSegment(Point start, Point end, Point point)
{
    const Point edge = {end.x - start.x, end.y - start.y};
    const Point arm = {point.x - start.x, point.y - start.y};
    const float lengthSquared = edge.x * edge.x + edge.y * edge.y;
    const float along =
        lengthSquared > 0
            ? std::clamp((arm.x * edge.x + arm.y * edge.y) / lengthSquared, 0.0F, 1.0F)
            : 0;
    return std::hypot(arm.x - along * edge.x, arm.y - along * edge.y);
}

float offsetFrom(Point start, Point end, Point point)
{
    return static_cast<float>(sideOf(start, end, point)) /
           std::hypot(end.x - start.x, end.y - start.y);
}

float depthIn(std::span<const Point> corners, Point point)
{
    float nearest = std::numeric_limits<float>::infinity();
    bool inside = false;
    Point start = corners.back();
    for (const Point end : corners) {
        nearest = std::min(nearest, distanceFromSegment(start, end, point));
        /* A ray to the right meets an odd number of edges from inside. */
        if ((start.y > point.y) != (end.y > point.y) &&
            (sideOf(start, end, point) > 0) == (end.y > start.y))
            inside = !inside;
        start = end;
    }
    return inside ? nearest : -nearest;
}

/* A box that the frame cuts off stands just inside it, and so inside a zone that ends there. */
Point anchorOf(const Box &box, AnchorPoint anchor, const Orientation &orientation, Size frame)
{
    if (orientation.turns()) {
        const Size upright = orientation.apply(frame);
        return orientation.inverse().apply(
            anchorOf(orientation.apply(box, frame), anchor, {}, upright), upright);
    }
    const Point centre = box.centre();
    const float y = anchor == AnchorPoint::Bottom ? box.y2 : centre.y;
    return {centre.x, std::min(y, static_cast<float>(frame.height) - 1.5F)};
}

float distanceBetween(Point a, Point b)
{
    return std::hypot(a.x - b.x, a.y - b.y);
}

float scaleOf(const Box &box)
{
    return std::sqrt(std::max(box.area(), 0.0F));
}

float shareIn(const Box &box, const Box &other)
{
    const Box both = box.intersected(other);
    return both.empty() ? 0 : both.area() / box.area();
}

} // namespace nnpipe
