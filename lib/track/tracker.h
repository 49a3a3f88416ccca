#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/geometry.h"
#include "track/assignment.h"
#include "track/box_index.h"
#include "track/observation.h"
#include "track/track.h"

namespace nnpipe {

/* Follows the objects of one stream. One thread may use it at a time. */
class Tracker
{
public:
    using Time = std::chrono::nanoseconds;

    /* `memory` is how long a track that is not seen waits for its object. */
    explicit Tracker(Time memory);
    void setMemory(Time memory) { memory_ = memory; }

    /*
     * Gives a match for each observation. Time does not run backwards. A second call for the same
     * time is the same frame decoded with other settings, and so is no new evidence.
     */
    std::vector<TrackMatch> update(std::span<const Observation> observations, Time time,
                                   Size frame);

    /* Where the object that the last update saw in `seen` is expected at a later time. */
    Box predict(uint64_t key, const Box &seen, Time time) const;

    /* Whether a track still exists. */
    bool follows(uint64_t key) const { return find(key) != nullptr; }

    /* An id that none of its own tracks will get. */
    uint64_t takeId() { return ++lastId_; }

    /* Drops every track. Time may then start anywhere. */
    void forget();
    /* The same, and ids count from 1 again. */
    void reset();

private:
    /* An observation of the current update that has a usable box. */
    struct Entry {
        Measurement measured;
        int observation = 0;
        /* Its place in `tracks_`, once it has one. */
        int track = Assignment::kNone;
        /* Whether it is weak, and the last update had a weak observation here that was nobody's. */
        bool clutter = false;
    };

    void advance(Time time, Size frame);
    void learnThreshold(std::span<const Observation> observations);
    void enter(std::span<const Observation> observations);
    void gate(int track, std::span<const Observation> observations);
    void associate(std::span<const Observation> observations, bool strong);
    double marginOf(const Observation &observation) const;
    void noteClutter(std::span<const Observation> observations);
    bool isClutter(const Observation &observation);
    bool isDuplicate(const Entry &entry, std::span<const Observation> observations);
    const Track *find(uint64_t key) const;

    Time memory_;
    /* The times of the first and the latest update. */
    std::optional<Time> start_;
    Time now_{};
    uint64_t lastKey_ = 0;
    uint64_t lastId_ = 0;
    /* In the order of their keys. */
    std::vector<Track> tracks_;
    MeasurementNoise noiseModel_;
    /* The score that parts weak observations from strong ones, as far as they have shown it. */
    double threshold_ = 0;
    /* The weak observations that no track took in the last update. */
    std::vector<Observation> clutter_;
    BoxIndex clutterIndex_;

    /* These serve one update, and are kept for their memory. */
    std::vector<Entry> entries_;
    BoxIndex entryIndex_;
    std::vector<int> entryOfObservation_;
    std::vector<Pairing> gated_;
    std::vector<Pairing> pairings_;
    std::vector<double> fallbacks_;
    std::vector<bool> continued_;
    Assignment assignment_;
};

} // namespace nnpipe
