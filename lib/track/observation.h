#pragma once

#include <cstdint>

#include "core/geometry.h"

namespace nnpipe {

/* One detection, in pixels of its frame. */
struct Observation {
    Box box;
    float score = 0;
    int classId = 0;
    /* Only a strong one starts a track. A weak one may continue it. */
    bool strong = true;
};

/* What became of an observation. */
struct TrackMatch {
    /* Names the track from its first observation on, and is never used again. 0 for no track. */
    uint64_t key = 0;
    /*
     * For users: counts from 1 in the order of confirmation, and is 0 until then. It is also 0 for
     * a weak observation of a track that has had too many.
     */
    uint64_t id = 0;
};

} // namespace nnpipe
