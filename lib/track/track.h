#pragma once

#include <chrono>
#include <optional>

#include "track/motion.h"
#include "track/sighting.h"

namespace nnpipe {

/* One object: its motion, its class, and how sure it is that it exists. */
class Track
{
public:
    using Time = std::chrono::nanoseconds;

    /* `margin` is how far a score is on the way from the threshold to 1, from 0 to 1. */
    Track(uint64_t key, const Sighting &first, double margin, Time time, const Jitter &jitter);

    /* Prepares for the sightings of a later time. */
    void advance(Time time, Size frame);
    /* Holds the centre of every sighting that could continue the track. */
    Box reach() const;
    /*
     * The logarithm of the odds that the sighting is this object, and not a new or a false one.
     * It is worth taking when positive.
     */
    double gain(const Sighting &sighting, const Measurement &measured, const Jitter &jitter) const;
    /* What it adds to a gain against rivals. A young track is often a stray box on an old one. */
    double seniority() const;
    /* Continues the track with a sighting of that gain, and learns from it. */
    void take(const Sighting &sighting, double gain, double margin, Jitter &jitter);

    /* Says whether its sighting is a confirmed track's box again, under another class. */
    void setEcho(bool echo) { echo_ = echo; }
    bool deservesId() const;
    void confirm(uint64_t id) { match_.id = id; }
    /* False while too many sightings have been weak. It is then followed, but not reported. */
    bool credible() const { return credit_ >= 0; }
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
    PerAxis steadyVelocity(const Measurement &measured, const Jitter &jitter) const;
    void vote(int classId);
    void remember(const Box &box);

    TrackMatch match_;
    /* As of the last sighting, and as of `now_`. */
    Motion motion_;
    Motion expected_;
    Time now_;
    Box expectedBox_;
    /* The last sighting, moved on. It is nearer when the size has really changed. */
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
    /* Updates since the last sighting, the current one included. */
    int misses_ = 0;
    double evidence_ = 0;
    /* Seconds for which weak sightings are still believed. */
    double credit_;
    bool echo_ = false;
};

} // namespace nnpipe
