#pragma once

#include <vector>

#include "core/frame_stamp.h"
#include "core/results.h"
#include "track/class_votes.h"
#include "zones/line_approach.h"

namespace nnpipe {

/* The name under which a class is counted: its label, or else its id. */
std::string countedName(const Category &category);

/* One object's state at one zone or line. */
struct ZoneState {
    /* 1 inside a zone or right of a line, and -1 on the other side. 0 until that is clear. */
    int side = 0;
    /* Observations in a row on the other side, and the time of the first. */
    int pendingHits = 0;
    StreamTime doubtedSince = {};

    /* For a zone. It leaves with the class and id that it entered with, so that events pair up. */
    Category category;
    uint64_t trackId = 0;
    StreamTime enteredAt = {};
    bool hasDwelt = false;
    /* Whether its place is in the zone, and whether it is also part of the occupancy. */
    bool within = false;
    bool occupies = false;

    /* For a line: whether it last changed sides between the ends, and not around them. */
    bool wentThrough = false;
    LineApproach approach;
};

/* One real object, which may have several tracks at once or one after another. */
struct CountedObject {
    /* Takes an observation. */
    void moveTo(const Box &seen, StreamTime time);
    /* Takes the margin of its score: 0 at the threshold, and 1 for a perfect one. */
    void noteScore(float scoreMargin);
    /* Notes whether the inference at `time` saw it. `interval` is 0 for the first one. */
    void noteInference(StreamTime time, StreamTime interval);
    /* Goes on as a newer object that has turned out to be this one. */
    void continueAs(const CountedObject &newer);
    /* The same, if the newer one was first seen when this one was first missed. */
    void continueUnbrokenAs(const CountedObject &newer);
    void rescale(const Transform &transform);

    /* Where it would be if it had kept its velocity since it was last seen. */
    Box predicted(StreamTime time) const;
    /* The same, but the time that a restart took is not exact, so its path's nearest place. */
    Box predictedNear(Point point, StreamTime time) const;
    /* Whether it has stayed in one place for a while. */
    bool isAtRest() const;
    bool confirmed() const { return trackId != 0; }

    ClassVotes classes;
    /* That of its oldest confirmed track in the last observation that had one. */
    uint64_t trackId = 0;
    /* That of the track that gave its last box. It is lower for an older track. */
    uint64_t trackOrder = 0;
    /* The last two observations. */
    Box box;
    Box previousBox;
    /* Where the last one was expected. */
    Box expectedBox;
    /* In pixels a second. */
    Point velocity;
    /* Its highest speed between two observations. Earlier ones count for less. */
    float peakSpeed = 0;
    /* Its centre at `lastMoved`, and when it was first seen. */
    Point restingPlace;
    Point origin;
    /* The farthest that it has been from its origin, in its own sizes. */
    float travelled = 0;

    /* Running means: the share of inferences that saw it, and the margin of its scores. */
    float detectionRate = 1;
    float meanScoreMargin = 0;
    /* How sure it is to be real, as of its last observation. See presence.h. */
    float credibility = 0;
    /* The highest credibility that it has had while confirmed and at rest. */
    float peakCredibility = 0;
    StreamTime assessedAt = {};

    StreamTime firstSeen = {};
    StreamTime lastSeen = {};
    StreamTime lastMoved = {};
    /*
     * When its expiry timer started: at its last detection, however weak, or at the first inference
     * after an interruption.
     */
    StreamTime awaitedSince = {};
    uint64_t observations = 0;
    /* Inferences since the last observation. */
    int misses = 0;
    /* The time of the first of them, and its detection rate before that. */
    StreamTime missedSince = {};
    float rateWhenSeen = 0;
    /* At its last observation, no other object was near enough to hide it. */
    bool alone = false;
    /* Since its last observation, its track has had boxes at its place that are too weak to report.
     */
    bool faint = false;
    /* It has not been seen since a gap in the video, a seek or a restart. */
    bool interrupted = false;
    /* It has not been seen since a brief restart. */
    bool restored = false;
    /* Its last observation is from another track than the one before, and so may be another object.
     */
    bool resumed = false;
    /* Its track has turned out to show another object. */
    bool superseded = false;
    /*
     * The last inference missed this object, but found a credible, unconfirmed one that may be the
     * same. This one is then not kept in the occupancy.
     */
    bool hasReplacement = false;
    /* It was taken to be there after a miss, and has not been seen since. */
    bool held = false;
    /* It will not be seen again, so it is not waited for. */
    bool ended = false;

    /* Where it is in the current frame, unless it has probably gone. */
    std::optional<Box> place;
    /* Its state at each zone and line. ZoneCounter maintains these, in the order of its places_. */
    std::vector<ZoneState> zoneStates;
    /* Its box in the counts file. */
    Box savedBox;
};

} // namespace nnpipe
