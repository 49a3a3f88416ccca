#pragma once

#include <span>

#include "core/geometry.h"

namespace nnpipe {

/* The distance from the endless line through two points, with the sign of sideOf(). */
float offsetFrom(Point start, Point end, Point point);

/* The distance from a polygon's outline: positive inside, and negative outside. */
float depthIn(std::span<const Point> corners, Point point);

} // namespace nnpipe
