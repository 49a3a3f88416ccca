#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <optional>

#include "core/geometry.h"
#include "track/appearance.h"
#include "track/assignment.h"

namespace nnpipe {

/*
 * Says which object each motion track follows, by its appearance. When a track meets another, or
 * has been hidden, further ids become possible for it, and each vector shifts the odds between
 * them. So vectors may come late or seldom, and with none the tracks stay as they are.
 */
class IdentityTracker
{
public:
    using Time = std::chrono::nanoseconds;

    /* A motion track in one frame. */
    struct Sighting {
        uint64_t key = 0;
        bool confirmed = false;
        Box box;
        int classId = 0;
        /* Empty if it has none. One with the same serial number as before is not new. */
        std::span<const float> vector;
        uint64_t serial = 0;
        Time vectorTime = {};
        float visibility = 1;
    };

    /* How long a lost object can be known again. */
    struct Memory {
        Time inside;
        Time afterLeaving;
        /* How long a motion track may stay away. */
        Time ofTracks;
    };

    /* Gives an id for each sighting, or 0 while it has none. Time does not run backwards. */
    std::vector<uint64_t> update(std::span<const Sighting> sightings, Time now, Size frame,
                                 const Memory &memory);
    /* Drops every identity. Ids go on counting. */
    void forget();

private:
    /* In place of an id: an object that has none yet. */
    static constexpr uint64_t kStranger = 0;

    struct Identity {
        int classId = 0;
        Appearance appearance;
        Box box;
        Time seen;
        /* In pixels a second. */
        double speed = 0;
        bool atEdge = false;
    };

    struct Tracklet {
        /* When it was first seen, or seen again after a gap. */
        Time appeared;
        Time seen;
        Box box;
        int classId = 0;
        uint64_t id = kStranger;
        /* The logarithm of the odds for each id that it may have, against the one that it has. */
        std::map<uint64_t, double> odds;
        /* An identity that has only this track's own vectors, which are no evidence for it. */
        uint64_t founded = kStranger;
        uint64_t serial = 0;
        std::optional<Time> sampled;
        size_t samplesForScene = 0;
        /* Clear vectors that wait until its id is sure, oldest first. */
        std::deque<std::vector<float>> pending;
    };

    void follow(const Sighting &sighting);
    void considerLost(Tracklet &tracklet, double cost, bool hasEntered) const;
    void noteContacts(std::span<const Sighting> sightings);
    void weigh(Tracklet &tracklet, const Sighting &sighting);
    void assign(std::span<const Sighting> sightings);
    void found(Tracklet &tracklet);
    void settle(Tracklet &tracklet);
    void learnFrom(std::span<const float> vector, uint64_t id);
    bool isAtEdge(const Box &box, float margin) const;
    void place(Identity &identity, const Sighting &sighting) const;
    void expire(const Memory &memory);

    Time now_ = {};
    Time lastFrame_ = {};
    Size frame_;
    uint64_t lastId_ = 0;
    /* By key, and by id. */
    std::map<uint64_t, Tracklet> tracklets_;
    std::map<uint64_t, Identity> identities_;
    SceneMean scene_;
    SimilarityModel model_;
    Assignment assignment_;
};

} // namespace nnpipe
