#pragma once

#include <optional>

#include "core/results.h"

namespace nnpipe {

/* The threshold and the sizes that a user allows for each class. */
struct ClassLimits {
    /* In pixels, or up to 1 as a share of the frame. */
    struct Range {
        std::optional<float> least;
        std::optional<float> most;

        bool operator==(const Range &) const = default;
    };

    struct Entry {
        /* One name, which may be `all`. */
        ClassFilter classes;
        std::optional<float> threshold;
        Range width;
        Range height;
        Range area;

        bool operator==(const Entry &) const = default;
    };

    /* That for `all` is last, and counts for whatever a class's own entry leaves out. */
    std::vector<Entry> entries;

    bool operator==(const ClassLimits &) const = default;

    float thresholdFor(const Category &category, float otherwise) const;
    float lowestThreshold(float otherwise) const;
    bool allowsSize(const Detection &detection, Size frame) const;
};

} // namespace nnpipe
