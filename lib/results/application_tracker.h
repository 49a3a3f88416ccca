#pragma once

#include <optional>

#include "core/description.h"
#include "core/frame_stamp.h"
#include "core/results.h"
#include "results/trails.h"
#include "track/tracker.h"

namespace nnpipe {

/* Tracks the detections that an application gives without track ids. It serves one stream. */
class ApplicationTracker
{
public:
    void update(const PostprocessSettings &settings, const FrameStamp &stamp,
                FrameResults &results);

private:
    FrameStamp last_;
    std::optional<Tracker> tracker_;
    Trails trails_;
    /* Whether the application has ids of its own, which ours must stay clear of. */
    bool givesIds_ = false;
};

} // namespace nnpipe
