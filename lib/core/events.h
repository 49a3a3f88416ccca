#pragma once

#include <array>
#include <map>
#include <memory>

#include "core/zone_spec.h"

namespace nnpipe {

/* Entries and exits of a zone, or crossings of a line in each of its directions. */
using InOutCounts = std::array<uint64_t, 2>;

/* What was counted at a zone or line in one interval, such as an hour. */
struct IntervalCounts {
    /* Since 1970 if it follows the clock, and otherwise since the start of the video. */
    std::chrono::milliseconds start = {};
    std::chrono::milliseconds end = {};
    bool followsClock = true;
    InOutCounts inOut = {};

    bool hasBegun() const { return end > start; }
};

/* What has happened at one zone or line since its counts began. */
struct ZoneCounts {
    std::shared_ptr<const ZoneSpec> spec;
    /* In the frame's pixels. */
    std::vector<Point> points;
    InOutCounts inOut = {};
    /* By label, or by id where a class has none. */
    std::map<std::string, InOutCounts> classes;
    /* For a zone: how many objects are in it now, in all and by class. */
    uint64_t occupancy = 0;
    std::map<std::string, uint64_t> occupancyByClass;
    std::chrono::system_clock::time_point since;
    /* The present one, and whether results have it. */
    IntervalCounts interval;
    bool reportsInterval = false;
    /* Those before it, oldest first. It may be null. */
    std::shared_ptr<const std::vector<IntervalCounts>> history;
    /* The size of frame in whose pixels the points of `spec` were given. */
    Size drawnOn;

    /* It leaves the occupancy as it is. */
    void reset(std::chrono::system_clock::time_point now)
    {
        inOut = {};
        classes.clear();
        since = now;
        interval.inOut = {};
        history.reset();
    }
};

/* A zone has had more or fewer objects than its limit for some time, or no longer has. */
struct OccupancyChange {
    bool isMoreThan = true;
    int limit = 0;
    bool ends = false;
    uint64_t occupancy = 0;
};

enum class EventType { Enter, Leave, Dwell, Cross, Custom, Occupancy, Interval };

inline constexpr std::array<const char *, 7> kEventTypeNames = {
    "enter", "leave", "dwell", "cross", "custom", "occupancy", "interval"};

/* Gives ids that no other source gives, on any machine. Their last part counts from 1. */
class IdSource
{
public:
    IdSource();

    std::string next() { return prefix_ + std::to_string(++given_); }

private:
    std::string prefix_;
    uint64_t given_ = 0;
};

} // namespace nnpipe
