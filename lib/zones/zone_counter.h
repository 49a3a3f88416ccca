#pragma once

#include "base/error.h"
#include "zones/object_set.h"
#include "zones/occupancy_limit.h"
#include "zones/saved_counts.h"
#include "zones/settings.h"

namespace nnpipe {

/*
 * Follows one stream's objects through its zones and over its lines. Events go by where objects
 * were seen, and occupancy by where they probably are now. One thread may use it at a time.
 */
class ZoneCounter
{
public:
    /* Intervals are those of the clock if it `followsClock`, and otherwise those of the video. */
    explicit ZoneCounter(MessageCallback warn, bool followsClock = false)
        : warn_(std::move(warn)), followsClock_(followsClock)
    {
    }

    /*
     * Goes on from an earlier run. Call it before anything else. Only in a live video can objects
     * have moved on meanwhile.
     */
    void restore(const SavedCounts &saved, bool isLive = true);

    void setKnown(KnownDrawings known) { known_ = std::move(known); }

    /* Adds the counts, and this frame's events. A zone or line keeps its counts by its name. */
    void update(const ZoneSettings &settings, const FrameStamp &stamp, FrameResults &results);

    /* Sets all counts to 0. Objects stay in their zones. */
    void reset();

    /* Whether there is something new to save. */
    bool changed() const { return changed_; }
    SavedCounts save();
    /* The same, but what has changed still counts as new. */
    SavedCounts snapshot() const;

private:
    /* A zone or a line. */
    struct Place {
        ZoneCounts counts;
        Box extent;
        std::array<OccupancyLimit, 2> limits = {OccupancyLimit(true), OccupancyLimit(false)};
    };

    /* zone_counter.cpp: settings and time. */
    StreamTime follow(const FrameStamp &stamp, Size frame);
    void advanceIntervals(const ZoneSettings &settings);
    void configure(const ZoneSettings &settings);
    void redefine(Place &place, std::shared_ptr<const ZoneSpec> spec, const std::string &origin);
    void layOut(Place &place) const;

    /* zone_counter_saving.cpp: what is saved. */
    SavedCounts::Object saveObject(const CountedObject &object) const;

    /* zone_counter_rules.cpp: what counts. */
    void count(const FrameResults &results, StreamTime time, StreamTime memory);
    void seeInZone(CountedObject &object, size_t zone);
    void seeAtLine(CountedObject &object, size_t line);
    void lose(CountedObject &object);
    void forgetSides(CountedObject &object);
    bool isDebounced(CountedObject &object, size_t index, bool doubted, bool clearly) const;
    void enter(CountedObject &object, size_t zone);
    void leave(CountedObject &object, size_t zone, StreamTime time, bool lost);
    void cross(CountedObject &object, size_t line);
    Event &report(EventType type, const CountedObject &object, size_t index);
    void addInOut(size_t index, const Category &category, size_t way);
    void findOccupants(size_t zone);
    void countOccupants();
    void checkLimits(Place &place, const ZoneSpec &spec, StreamTime step);
    Point anchorOf(const Box &box, const ZoneSpec &spec) const;
    float depthOf(const Box &box, const Place &zone) const;

    const MessageCallback warn_;
    KnownDrawings known_;
    const bool followsClock_;
    std::array<std::shared_ptr<const ZoneSpecs>, 2> configured_;
    std::vector<Place> places_;
    ObjectSet objects_;

    Size frame_;
    Orientation orientation_;
    std::optional<FrameStamp> stamp_;
    /* It is 0 at the first frame, and goes on through a seek. */
    StreamTime now_ = {};
    std::chrono::system_clock::time_point updatedAt_ = std::chrono::system_clock::now();
    std::vector<Event> events_;
    IdSource ids_;
    bool changed_ = false;
};

} // namespace nnpipe
