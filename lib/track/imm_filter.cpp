#include "track/imm_filter.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace nnpipe {

namespace {

/* Lengths here are in object sizes, the root of the box's area, so distance does not matter. */
struct MotionModel {
    /* How many new objects move like this. */
    double share;
    /* Seconds for which an object keeps to it, on average. */
    double lasts;
    /* The standard deviation of a new object's speed, in sizes a second. */
    double speed;
    /* The standard deviation of the change of that speed in one second. */
    double agility;
    /* The same in parts of the present speed, if that is more. Fast objects turn harder. */
    double turning;
};

/* Standing, steady and manoeuvring. People walk at about 1.5 sizes a second. */
constexpr std::array<MotionModel, 3> kMotionModels = {{
    {.share = 0.15, .lasts = 3, .speed = 0, .agility = 0, .turning = 0},
    {.share = 0.73, .lasts = 25, .speed = 1, .agility = 0.08, .turning = 0},
    {.share = 0.12, .lasts = 0.5, .speed = 7, .agility = 1, .turning = 0.5},
}};
constexpr int kStanding = 0;

/* How far a box's centre sways in one second without going anywhere, in sizes. */
constexpr double kSway = 0.1;
/* The standard deviation of the change of a side's logarithm in one second. */
constexpr double kGrowth = 0.06;
/* The same for an object that comes into view or leaves it, and the most for one step. */
constexpr double kEdgeGrowth = 1.5;
constexpr double kMostEdgeGrowth = 0.4;
/* Standard deviations from which an observation's size counts for less, the further off it is. */
constexpr double kOddSize = 2;
/* When one edge is hidden or cut off, the centre moves by up to half of the change in size. */
constexpr double kShiftPerGrowth = 0.3;
/* Degrees of freedom of Student's t. Detectors err grossly more often than a normal law allows. */
constexpr double kCentreTails = 20;
constexpr double kSizeTails = 5;
/* Standard deviations. */
constexpr double kReach = 4;
/* No manner is ever ruled out, and no sum of weights is zero. */
constexpr double kLeastWeight = 1e-9;

double square(double value)
{
    return value * value;
}

/* The density of Student's t in two dimensions. */
double densityOf(const PerAxis &error, const PerAxis &variance, double tails)
{
    const double distance = square(error[0]) / variance[0] + square(error[1]) / variance[1];
    return std::pow(1 + distance / tails, -tails / 2 - 1) /
           (2 * std::numbers::pi * std::sqrt(variance[0] * variance[1]));
}

} // namespace

/* The exact step for white noise in the acceleration, so that two half steps equal a whole one. */
void ImmFilter::Axis::advance(double seconds, double agility)
{
    const double gained = square(agility) * seconds;
    position += velocity * seconds;
    positionVariance += seconds * (2 * covariance + seconds * (velocityVariance + gained / 3));
    covariance += seconds * (velocityVariance + gained / 2);
    velocityVariance += gained;
}

void ImmFilter::Axis::correct(double seen, double noise)
{
    const double total = positionVariance + noise;
    const double error = seen - position;
    position += error * positionVariance / total;
    velocity += error * covariance / total;
    velocityVariance = std::max(0.0, velocityVariance - square(covariance) / total);
    covariance *= noise / total;
    positionVariance *= noise / total;
}

double ImmFilter::Mode::density(const PerAxis &centre, const PerAxis &noise) const
{
    return densityOf({centre[0] - axes[0].position, centre[1] - axes[1].position},
                     {axes[0].positionVariance + noise[0], axes[1].positionVariance + noise[1]},
                     kCentreTails);
}

ImmFilter::ImmFilter(const Measurement &first, const MeasurementNoise &noiseModel)
    : size_(first.size), logSize_(first.logSize)
{
    const PerAxis noise = centreNoise(first, noiseModel, 1);
    for (const int axis : {0, 1}) {
        logSizeVariance_[axis] = square(noiseModel.ofSize(axis));
        for (int mode = 0; mode < kModes; mode++) {
            modes_[mode].weight = kMotionModels[mode].share;
            modes_[mode].axes[axis] = {first.centre[axis], 0, noise[axis], 0,
                                       square(kMotionModels[mode].speed) * area()};
        }
    }
}

/* The one normal distribution nearest to a mixture of the modes. The shares add up to 1. */
ImmFilter::Axis ImmFilter::mixed(const std::array<double, kModes> &shares, int axis) const
{
    Axis all;
    for (int mode = 0; mode < kModes; mode++) {
        all.position += shares[mode] * modes_[mode].axes[axis].position;
        all.velocity += shares[mode] * modes_[mode].axes[axis].velocity;
    }
    for (int mode = 0; mode < kModes; mode++) {
        const Axis &one = modes_[mode].axes[axis];
        const double position = one.position - all.position;
        const double velocity = one.velocity - all.velocity;
        all.positionVariance += shares[mode] * (one.positionVariance + square(position));
        all.covariance += shares[mode] * (one.covariance + position * velocity);
        all.velocityVariance += shares[mode] * (one.velocityVariance + square(velocity));
    }
    return all;
}

ImmFilter ImmFilter::after(double seconds) const
{
    std::array<double, kModes> stays{};
    for (int mode = 0; mode < kModes; mode++)
        stays[mode] = std::exp(-seconds / kMotionModels[mode].lasts);

    const PerAxis mean = velocity();
    const double speed = std::hypot(mean[0], mean[1]);
    ImmFilter later = *this;
    for (int to = 0; to < kModes; to++) {
        std::array<double, kModes> shares{};
        double weight = 0;
        for (int from = 0; from < kModes; from++) {
            const double changes = (1 - stays[from]) / kModes;
            shares[from] = modes_[from].weight * (from == to ? stays[from] + changes : changes);
            weight += shares[from];
        }
        for (double &share : shares)
            share /= weight;
        later.modes_[to].weight = weight;
        const double agility = std::max(kMotionModels[to].agility * std::sqrt(area()),
                                        kMotionModels[to].turning * speed);
        for (const int axis : {0, 1}) {
            Axis next = mixed(shares, axis);
            if (to == kStanding) {
                /* One that was moving stopped halfway, on average. */
                const double way = next.velocity * seconds / 2;
                next = {next.position + way, 0, next.positionVariance + square(way) / 3, 0, 0};
            }
            next.advance(seconds, agility);
            next.positionVariance += square(kSway) * area() * seconds;
            later.modes_[to].axes[axis] = next;
        }
    }
    for (double &variance : later.logSizeVariance_)
        variance += square(kGrowth) * seconds;
    return later;
}

void ImmFilter::loosen(int axis, double seconds)
{
    logSizeVariance_[axis] += square(std::min(kEdgeGrowth * seconds, kMostEdgeGrowth));
}

PerAxis ImmFilter::centreNoise(const Measurement &seen, const MeasurementNoise &noiseModel,
                               double doubt) const
{
    PerAxis noise;
    for (const int axis : {0, 1})
        noise[axis] = square(doubt * noiseModel.ofCentre(axis) * size_[axis]) +
                      square(kShiftPerGrowth * (seen.size[axis] - size_[axis]));
    return noise;
}

void ImmFilter::correct(const Measurement &seen, const MeasurementNoise &noiseModel, double doubt)
{
    const PerAxis noise = centreNoise(seen, noiseModel, doubt);
    double total = 0;
    for (Mode &mode : modes_) {
        mode.weight *= mode.density(seen.centre, noise);
        total += mode.weight;
        for (const int axis : {0, 1})
            mode.axes[axis].correct(seen.centre[axis], noise[axis]);
    }
    for (Mode &mode : modes_)
        mode.weight = std::max(kLeastWeight, mode.weight / total);

    for (const int axis : {0, 1}) {
        double &variance = logSizeVariance_[axis];
        const double error = seen.logSize[axis] - logSize_[axis];
        /* A box around two objects, or around half of one, must not set the size at once. */
        const double scatter =
            std::max(square(doubt * noiseModel.ofSize(axis)), square(error / kOddSize) - variance);
        const double trust = variance / (variance + scatter);
        logSize_[axis] += trust * error;
        variance *= 1 - trust;
        size_[axis] = std::exp(logSize_[axis]);
    }
}

double ImmFilter::fit(const Measurement &seen, const MeasurementNoise &noiseModel,
                      double doubt) const
{
    const PerAxis noise = centreNoise(seen, noiseModel, doubt);
    double ofCentre = 0;
    for (const Mode &mode : modes_)
        ofCentre += mode.weight * mode.density(seen.centre, noise);
    const double ofSize = densityOf({seen.logSize[0] - logSize_[0], seen.logSize[1] - logSize_[1]},
                                    {logSizeVariance_[0] + square(doubt * noiseModel.ofSize(0)),
                                     logSizeVariance_[1] + square(doubt * noiseModel.ofSize(1))},
                                    kSizeTails);
    return std::log(ofCentre * area() * ofSize);
}

Box ImmFilter::reach() const
{
    PerAxis low = {HUGE_VAL, HUGE_VAL};
    PerAxis high = {-HUGE_VAL, -HUGE_VAL};
    for (const Mode &mode : modes_) {
        for (const int axis : {0, 1}) {
            const Axis &one = mode.axes[axis];
            const double radius = kReach * std::sqrt(one.positionVariance) + size_[axis];
            low[axis] = std::min(low[axis], one.position - radius);
            high[axis] = std::max(high[axis], one.position + radius);
        }
    }
    return {static_cast<float>(low[0]), static_cast<float>(low[1]), static_cast<float>(high[0]),
            static_cast<float>(high[1])};
}

Box ImmFilter::box() const
{
    PerAxis centre{};
    for (const Mode &mode : modes_)
        for (const int axis : {0, 1})
            centre[axis] += mode.weight * mode.axes[axis].position;
    return {
        static_cast<float>(centre[0] - size_[0] / 2), static_cast<float>(centre[1] - size_[1] / 2),
        static_cast<float>(centre[0] + size_[0] / 2), static_cast<float>(centre[1] + size_[1] / 2)};
}

PerAxis ImmFilter::velocity() const
{
    PerAxis mean{};
    for (const Mode &mode : modes_)
        for (const int axis : {0, 1})
            mean[axis] += mode.weight * mode.axes[axis].velocity;
    return mean;
}

} // namespace nnpipe
