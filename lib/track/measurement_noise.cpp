#include "track/measurement_noise.h"

#include <algorithm>
#include <cmath>

namespace nnpipe {

namespace {

/* Pixels. Beyond this a float no longer holds whole numbers. */
constexpr float kFarthest = 1 << 24;
/* The estimate follows about this many of the latest samples. */
constexpr double kMostSamples = 200;
/* A run of perfect boxes must not make the next ordinary one look like another object. */
constexpr double kLeastOfCentre = 0.025;
constexpr double kLeastOfSize = 0.04;
/* More than this is motion between slow updates, or wrong matches. */
constexpr double kMostOfCentre = 0.12;
constexpr double kMostOfSize = 0.25;
/* A normal distribution's standard deviation over its mean absolute value. */
constexpr double kDeviationPerMean = 1.25;

} // namespace

bool Measurement::possible(const Box &box)
{
    return !box.empty() && box.x1 > -kFarthest && box.y1 > -kFarthest && box.x2 < kFarthest &&
           box.y2 < kFarthest;
}

Measurement Measurement::of(const Box &box)
{
    const double width = std::max(1.0F, box.width());
    const double height = std::max(1.0F, box.height());
    const Point centre = box.centre();
    return {{centre.x, centre.y}, {width, height}, {std::log(width), std::log(height)}};
}

void MeasurementNoise::learn(const Measurement &first, const Measurement &middle,
                             const Measurement &last, double share)
{
    samples_ = std::min(samples_ + 1, kMostSamples);
    /* Steady motion puts the middle on the line between the others, so what is left is noise. */
    const double spread = std::sqrt(1 + share * share + (1 - share) * (1 - share));
    const auto follow = [&](double estimate, double offLine) {
        const double sample =
            std::min(kDeviationPerMean * std::abs(offLine) / spread, 3 * estimate);
        return estimate + (sample - estimate) / samples_;
    };
    for (const int axis : {0, 1}) {
        const double centre =
            middle.centre[axis] - std::lerp(first.centre[axis], last.centre[axis], share);
        const double size =
            middle.logSize[axis] - std::lerp(first.logSize[axis], last.logSize[axis], share);
        centre_[axis] = std::clamp(follow(centre_[axis], centre / middle.size[axis]),
                                   kLeastOfCentre, kMostOfCentre);
        size_[axis] = std::clamp(follow(size_[axis], size), kLeastOfSize, kMostOfSize);
    }
}

} // namespace nnpipe
