#include "zones/ground_plane.h"

namespace nnpipe {

/*
 * In homogeneous coordinates, a point is a weighted sum of the first three corners. A homography
 * keeps those weights, once the corners are scaled so that all weights of the fourth one are 1.
 */
GroundPlane::GroundPlane(std::span<const Point> inPicture, std::span<const Point> onGround)
{
    for (size_t i = 0; i < 3; i++) {
        const auto weightOfFourth = [&](std::span<const Point> corners) {
            return sideOf(corners[(i + 1) % 3], corners[(i + 2) % 3], corners[3]);
        };
        const Point from = inPicture[(i + 1) % 3];
        const Point to = inPicture[(i + 2) % 3];
        const double scale = 1 / weightOfFourth(inPicture);
        rows_[i] = {scale * (from.y - to.y), scale * (to.x - from.x), scale * sideOf(from, to, {})};

        const double weight =
            weightOfFourth(onGround) / sideOf(onGround[0], onGround[1], onGround[2]);
        ground_[i] = {weight * onGround[i].x, weight * onGround[i].y, weight};
    }
}

std::optional<Point> GroundPlane::positionOf(Point inPicture) const
{
    /* The divisor is 1 at the fourth corner, and falls with the distance from the camera. */
    constexpr double kNearHorizon = 1e-3;
    Vector sum = {};
    for (size_t i = 0; i < 3; i++) {
        const double weight = rows_[i][0] * inPicture.x + rows_[i][1] * inPicture.y + rows_[i][2];
        for (size_t axis = 0; axis < 3; axis++)
            sum[axis] += weight * ground_[i][axis];
    }
    if (!(sum[2] > kNearHorizon))
        return std::nullopt;
    return Point{static_cast<float>(sum[0] / sum[2]), static_cast<float>(sum[1] / sum[2])};
}

} // namespace nnpipe
