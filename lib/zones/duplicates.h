#pragma once

#include <span>
#include <vector>

#include "core/results.h"

namespace nnpipe {

/* One detection of an inference, with what is known of its track. */
struct TrackedBox {
    const Detection *detection = nullptr;
    /* The object that its track has belonged to, or 0. */
    uint64_t object = 0;
    /* Whether that object has been confirmed. */
    bool confirmed = false;
    /* The running mean of its overlap with that object's other boxes, or 0 if it has had none. */
    float agreement = 0;
};

/*
 * Finds the boxes that show one object: under several classes, or from several detectors. For each
 * observation it gives the index of the first of its group, and updates the agreement.
 */
std::vector<size_t> groupDuplicates(std::span<TrackedBox> trackedBoxes);

} // namespace nnpipe
