#pragma once

#include "core/results.h"

namespace nnpipe {

/* Decides which parts of each frame of one stream are blurred. One thread may use it at a time. */
class Veil
{
public:
    using Time = std::chrono::nanoseconds;

    /* Where a model has no result for the frame, that is all of it. */
    std::vector<Box> cover(const Results &results, const ClassFilter &classes, Time now,
                           bool continues);

private:
    struct Patch {
        Box box;
        Time seenAt;
    };

    std::vector<Patch> patches_;
};

} // namespace nnpipe
