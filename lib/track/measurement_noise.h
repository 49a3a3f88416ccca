#pragma once

#include <array>

#include "core/geometry.h"

namespace nnpipe {

/* A value for x and one for y. */
using PerAxis = std::array<double, 2>;

/* A box as the filters take it. */
struct Measurement {
    PerAxis centre{};
    PerAxis size{};
    PerAxis logSize{};

    /* False for a box that is empty, not finite, or far beyond any frame. */
    static bool possible(const Box &box);
    static Measurement of(const Box &box);
};

/*
 * How much a stream's detector scatters, as standard deviations in parts of the box's size. It is
 * learnt, because models differ severalfold, and a filter that expects the wrong amount either
 * takes noise for motion or motion for noise.
 */
class MeasurementNoise
{
public:
    /* Takes three successive observations of an object. `share` of the time passed before `middle`.
     */
    void learn(const Measurement &first, const Measurement &middle, const Measurement &last,
               double share);

    double ofCentre(int axis) const { return centre_[axis]; }
    double ofSize(int axis) const { return size_[axis]; }

private:
    PerAxis centre_ = {0.04, 0.04};
    PerAxis size_ = {0.08, 0.08};
    /* The starting values count as a few samples. */
    double samples_ = 4;
};

} // namespace nnpipe
