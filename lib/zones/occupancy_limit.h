#pragma once

#include <optional>

#include "core/events.h"
#include "core/frame_stamp.h"

namespace nnpipe {

/* Decides when a zone's occupancy has been past one limit for long enough, and when that ends. */
class OccupancyLimit
{
public:
    struct Change {
        OccupancyChange what;
        StreamTime duration;
    };

    /* A limit that has been reported as passed, and for how long it has been. */
    struct Passed {
        int limit = 0;
        StreamTime duration = {};
    };

    explicit OccupancyLimit(bool isMoreThan, std::optional<Passed> passed = {})
        : isMoreThan_(isMoreThan), passed_(passed)
    {
    }

    /* `step` is the time for which the occupancy has been observed since the last call. */
    std::optional<Change> update(const ZoneSpec &spec, uint64_t occupancy, StreamTime step);

    const std::optional<Passed> &passed() const { return passed_; }

private:
    bool isMoreThan_;
    std::optional<Passed> passed_;
    /* For how long the occupancy has spoken for a change, less a penalty for each relapse. */
    StreamTime evidence_ = {};
    StreamTime relapse_ = {};
};

} // namespace nnpipe
