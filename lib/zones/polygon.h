#pragma once

#include <span>

#include "core/orientation.h"
#include "core/zone_spec.h"

namespace nnpipe {

/* The distance from the endless line through two points, with the sign of sideOf(). */
float offsetFrom(Point start, Point end, Point point);

float distanceFromSegment(Point start, Point end, Point point);

/* The distance from a polygon's outline: positive inside, and negative outside. */
float depthIn(std::span<const Point> corners, Point point);

/* `orientation` would make the frame upright. */
Point anchorOf(const Box &box, AnchorPoint anchor, const Orientation &orientation, Size frame);

float distanceBetween(Point a, Point b);

/* The square root of a box's area. Distances in this unit are the same near and far. */
float scaleOf(const Box &box);

/* The share of a box's area that lies in another. */
float shareIn(const Box &box, const Box &other);

} // namespace nnpipe
