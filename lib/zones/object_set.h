#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "zones/counted_object.h"
#include "zones/duplicates.h"
#include "zones/presence.h"

namespace nnpipe {

/*
 * Turns one stream's tracks into objects. Tracks that show the same thing make one object, and a
 * new track continues an object that was lost at that place.
 */
class ObjectSet
{
public:
    /* By a number that counts from 1, so the oldest is first. */
    using Objects = std::map<uint64_t, CountedObject>;

    Objects &all() { return objects_; }
    const Objects &all() const { return objects_; }
    CountedObject &add() { return objects_[++lastObject_]; }

    /* Takes the detections of a new inference. The objects that it saw then have no misses. */
    void observe(const FrameResults &results, StreamTime time);
    /* Removes the objects that have been waited for long enough, after a last call for each. */
    void expire(StreamTime memory, const std::function<void(CountedObject &)> &lose);
    /* Sets each object's place in a frame, which may be later than the last inference. */
    void locate(const FrameResults &results, StreamTime now);

    /* Time has passed unseen, so an object is known again only if it has stayed where it was. */
    void interrupt();

    /* Whether an inference of that time has yet to be observed. */
    bool isNew(StreamTime time) const { return !following_ || time > inferredAt_; }
    /* The time between the last two inferences. */
    StreamTime interval() const { return interval_; }

private:
    struct TrackLink {
        uint64_t object = 0;
        /* Lower for an older track. */
        uint64_t order = 0;
        float agreement = 0;
        StreamTime lastSeen = {};
        int misses = 0;
    };

    std::vector<TrackedBox> gather(const FrameResults &results);
    std::vector<uint64_t> take(std::span<const TrackedBox> trackedBoxes,
                               std::span<const size_t> leaders);
    std::vector<uint64_t> assign(std::span<const TrackedBox> trackedBoxes,
                                 std::span<const size_t> leaders);
    void noteFaint(std::span<const Detection> unreported);
    void noteReturn(CountedObject &object);
    void reidentify(std::span<const uint64_t> newcomers, Size frame);

    Objects objects_;
    ScoreScale scores_;
    MissPolicy misses_;
    /* By object id. */
    std::unordered_map<uint64_t, TrackLink> tracks_;
    uint64_t lastObject_ = 0;
    uint64_t lastTrack_ = 0;
    /* Whether there has been an inference since the last interruption. */
    bool following_ = false;
    StreamTime inferredAt_ = {};
    StreamTime interval_ = {};
};

} // namespace nnpipe
