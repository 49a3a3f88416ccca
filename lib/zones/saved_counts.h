#pragma once

#include <string>
#include <vector>

#include "core/results.h"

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
    };

    struct Stay {
        std::string zone;
        Category category;
        uint64_t trackId = 0;
        /* Until the object was last seen. */
        std::chrono::milliseconds duration = {};
        bool hasDwelt = false;
    };

    /* One that is in a zone. */
    struct Object {
        Category category;
        uint64_t observations = 0;
        Box box;
        std::vector<Stay> stays;
    };

    std::chrono::system_clock::time_point time;
    /* The boxes are in its pixels. */
    Size frame;
    std::vector<Place> places;
    std::vector<Object> objects;
};

std::string formatCounts(const SavedCounts &counts);

/* Throws Error, which names `file`, if the text is damaged or of a later version. */
SavedCounts parseCounts(const std::string &text, const std::string &file);

} // namespace nnpipe
