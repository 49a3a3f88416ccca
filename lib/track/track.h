#pragma once

#include <chrono>
#include <optional>

#include "track/imm_filter.h"
#include "track/observation.h"

namespace nnpipe {

/* One object: its motion, its class, and how sure it is that it exists. */
class Track
{
public:
    using Time = std::chrono::nanoseconds;

    /* `margin` is how far a score is on the way from the threshold to 1, from 0 to 1. */
    Track(uint64_t key, const Observation &first, double margin, Time time,
          const MeasurementNoise &noiseModel);

    /* Prepares for the observations of a later time. */
    void advance(Time time, Size frame);
    /* Holds the centre of every observation that could continue the track. */
    Box reach() const;
    Box likeliestBox() const { return seenNow() ? last_ : expectedBox_; }
    /*
     * The logarithm of the odds that the observation is this object, and not a new or a false one.
     * It is worth taking when positive.
     */
    double logLikelihoodRatio(const Observation &observation, const Measurement &measured,
                              const MeasurementNoise &noiseModel) const;
    /*
     * A bonus to the assignment score that grows with the track's age. Older tracks are preferred,
     * since a young one is often a spurious box on the same object.
     */
    double ageBonus() const;
    /* Continues the track with an observation of that gain, and learns from it. */
    void take(const Observation &observation, double logLikelihoodRatio, double margin,
              MeasurementNoise &noiseModel);

    /* Says whether its observation is a confirmed track's box again, under another class. */
    void setDuplicate(bool duplicate) { duplicate_ = duplicate; }
    bool shouldConfirm() const;
    void confirm(uint64_t id) { match_.id = id; }
    /* False while too many observations have been weak. It is then followed, but not reported. */
    bool credible() const { return weakAllowance_ >= 0; }
    bool expired(Time memory) const;

    const TrackMatch &match() const { return match_; }
    bool confirmed() const { return match_.id != 0; }
    Time lastSeen() const { return seen_; }
    /* As of the last advance(). */
    const Box &expectedBox() const { return expectedBox_; }
    Box predict(const Box &seen, Time time) const;

private:
    bool seenNow() const { return lastSeen() == now_; }
    double age() const;
    bool rescaled(const Box &box) const;
    PerAxis steadyVelocity(const Measurement &measured, const MeasurementNoise &noiseModel) const;
    void vote(int classId);
    void remember(const Box &box);

    TrackMatch match_;
    /* As of the last observation, and as of `now_`. */
    ImmFilter filter_;
    ImmFilter expected_;
    Time now_;
    Box expectedBox_;
    /*
     * The last observed box, moved to its predicted position. It matches better than expectedBox_
     * after a real change of size.
     */
    Box movedBox_;
    /* The logarithm of the chance that the object can be seen now. */
    double presence_ = 0;

    /* Pixels a second by which predictions move. */
    PerAxis drift_{};
    Box last_;
    Box beforeLast_;
    Time born_;
    Time seen_;
    std::optional<Time> seenBefore_;

    int classId_;
    int classVotes_ = 1;
    /* Updates since the last observation, the current one included. */
    int misses_ = 0;
    double evidence_ = 0;
    /* Seconds for which weak observations are still believed. */
    double weakAllowance_;
    bool duplicate_ = false;
};

} // namespace nnpipe
