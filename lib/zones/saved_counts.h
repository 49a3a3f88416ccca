#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/results.h"
#include "zones/occupancy_limit.h"
#include "zones/point_layouts.h"

namespace nnpipe {

/* What a counts file holds. */
struct SavedCounts {
    struct Place {
        std::string name;
        bool isLine = false;
        /* As the user gave them, and the size of frame that they are pixels of. */
        std::vector<Point> points;
        Size drawnOn;
        std::chrono::system_clock::time_point since;
        /* The totals are their sums. */
        std::map<std::string, InOutCounts> classes;
        AnchorPoint anchor = AnchorPoint::Bottom;
        /* The last is the one that had not ended. */
        std::vector<IntervalCounts> intervals;
        /* For `more-than` and `fewer-than`. */
        std::array<std::optional<OccupancyLimit::Passed>, 2> passedLimits;
    };

    struct Stay {
        std::string zone;
        Category category;
        uint64_t trackId = 0;
        /* Until the object was last seen. */
        std::chrono::milliseconds duration = {};
        bool hasDwelt = false;
    };

    /* The side of a line, 1 or -1, from which an object would cross it. */
    struct LineSide {
        std::string line;
        int side = 0;
        bool wentThrough = false;
    };

    /* With this, a moving object is known again after a restart that takes only a moment. */
    struct Motion {
        /* In pixels a second. */
        Point velocity;
        /* From its last observation to `time`. */
        std::chrono::milliseconds unseen = {};
        uint64_t trackId = 0;
        std::vector<LineSide> sides;
    };

    /* One that is in a zone, or may be about to cross a line. */
    struct Object {
        Category category;
        uint64_t observations = 0;
        Box box;
        std::vector<Stay> stays;
        /* Unset if it is at rest. */
        std::optional<Motion> motion;
    };

    std::chrono::system_clock::time_point time;
    /* The boxes are in its pixels. */
    Size frame;
    std::vector<Place> places;
    std::vector<Object> objects;
    PointLayouts::Drawings drawings;
    /* Of the models that the results come from. */
    std::vector<DrawnArea> areas;
};

std::string formatCounts(const SavedCounts &counts);

/* Throws Error, which names `file`, if the text is damaged or of a later version. */
SavedCounts parseCounts(const std::string &text, const std::string &file);

} // namespace nnpipe
