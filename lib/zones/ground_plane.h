#pragma once

#include <array>
#include <optional>
#include <span>

#include "core/geometry.h"

namespace nnpipe {

/* The homography from a picture to flat ground. */
class GroundPlane
{
public:
    /* Each has the four corners of a convex shape, in their order. */
    GroundPlane(std::span<const Point> inPicture, std::span<const Point> onGround);

    /* Nothing for a point at the horizon or above it. */
    std::optional<Point> positionOf(Point inPicture) const;

private:
    using Vector = std::array<double, 3>;

    /* Their dot products with a point give its weight for each of the ground's three vectors. */
    std::array<Vector, 3> rows_ = {};
    std::array<Vector, 3> ground_ = {};
};

} // namespace nnpipe
