#pragma once

#include "core/setting.h"

namespace nnpipe {

constexpr int kDefaultTrackMemory = 2000;

/* Per stream: how detections are followed from frame to frame. */
struct TrackSettings {
    Setting<bool> track;
    Setting<float> trackThreshold;
    /* In milliseconds. */
    Setting<int> trackMemory;
    Setting<int> trail;
    Setting<int> maxAge;
    Setting<int> appearanceMemory;

    bool operator==(const TrackSettings &) const = default;
};

} // namespace nnpipe
