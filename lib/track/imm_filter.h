#pragma once

#include <array>

#include "track/measurement_noise.h"

namespace nnpipe {

/*
 * What is believed of an object's place and size, in pixels and seconds. Three Kalman filters
 * follow the centre, for an object that stands, moves steadily or manoeuvres, and are mixed by how
 * well each has foretold the observations (interacting multiple models). The size is a random walk
 * of its logarithm, and so is never extrapolated.
 */
class ImmFilter
{
public:
    ImmFilter(const Measurement &first, const MeasurementNoise &noiseModel);

    /* The belief after so long without an observation. */
    ImmFilter after(double seconds) const;
    /* Allows for a fast change of size along an axis, as while the object crosses the frame's edge.
     */
    void loosen(int axis, double seconds);
    /* Takes in an observation. `doubt` scales the detector's usual scatter. */
    void correct(const Measurement &seen, const MeasurementNoise &noiseModel, double doubt);

    /* The logarithm of the probability density of an observation, with lengths in object sizes. */
    double fit(const Measurement &seen, const MeasurementNoise &noiseModel, double doubt) const;
    /* Holds the centre of every observation that could fit. */
    Box reach() const;

    Box box() const;
    PerAxis velocity() const;

private:
    static constexpr int kModes = 3;

    /* A position and a velocity along one axis, and their covariance. */
    struct Axis {
        double position = 0;
        double velocity = 0;
        double positionVariance = 0;
        double covariance = 0;
        double velocityVariance = 0;

        void advance(double seconds, double agility);
        void correct(double seen, double noise);
    };

    struct Mode {
        double weight = 0;
        std::array<Axis, 2> axes;

        double density(const PerAxis &centre, const PerAxis &noise) const;
    };

    Axis mixed(const std::array<double, kModes> &shares, int axis) const;
    PerAxis centreNoise(const Measurement &seen, const MeasurementNoise &noiseModel,
                        double doubt) const;
    double area() const { return size_[0] * size_[1]; }

    std::array<Mode, kModes> modes_;
    PerAxis size_;
    PerAxis logSize_;
    PerAxis logSizeVariance_{};
};

} // namespace nnpipe
