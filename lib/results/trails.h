#pragma once

#include <deque>
#include <map>

#include "core/results.h"
#include "schedule/inference_request.h"

namespace nnpipe {

/* Remembers where each track has been. */
class Trails
{
public:
    /* Gives every tracked detection its path over the last `length` of time. */
    void extend(std::vector<Detection> &detections, StreamTime now, StreamTime length);

private:
    struct Step {
        StreamTime time;
        Point centre;
    };

    /* By track id. */
    std::map<uint64_t, std::deque<Step>> paths_;
};

} // namespace nnpipe
