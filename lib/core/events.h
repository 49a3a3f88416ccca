#pragma once

#include <array>
#include <map>
#include <memory>

#include "core/zone_spec.h"

namespace nnpipe {

/* Entries and exits of a zone, or crossings of a line in each of its directions. */
using InOutCounts = std::array<uint64_t, 2>;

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

    /* It leaves the occupancy as it is. */
    void reset(std::chrono::system_clock::time_point now)
    {
        inOut = {};
        classes.clear();
        since = now;
    }
};

enum class EventType { Enter, Leave, Dwell, Cross, Custom };

inline constexpr std::array<const char *, 5> kEventTypeNames = {"enter", "leave", "dwell", "cross",
                                                                "custom"};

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
