#include "results/trails.h"

namespace nnpipe {

void Trails::extend(std::vector<Detection> &detections, StreamTime now, StreamTime length)
{
    /* This bounds the cost of drawing at any frame rate, and hides a box's jitter. */
    constexpr int kMostSteps = 32;

    for (auto &[id, path] : paths_)
        std::erase_if(path, [&](const Step &step) { return now - step.time > length; });
    std::erase_if(paths_, [](const auto &entry) { return entry.second.empty(); });

    for (Detection &detection : detections) {
        detection.trail.clear();
        if (!detection.trackId || length == StreamTime())
            continue;
        std::deque<Step> &path = paths_[detection.trackId];
        for (const Step &step : path)
            detection.trail.push_back(step.centre);
        detection.trail.push_back(detection.box.centre());
        if (path.empty() || now - path.back().time >= length / kMostSteps)
            path.push_back({now, detection.box.centre()});
    }
}

} // namespace nnpipe
