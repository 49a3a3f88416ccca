#pragma once

#include "core/frame_stamp.h"
#include "zones/point_layouts.h"
#include "zones/settings.h"

namespace nnpipe {

/* Which detections the settings `ignore` and `limits` are for. */
struct FilterScope {
    /* Those of this model, also nested ones. If it is empty, all that are not nested. */
    std::string_view model;
    /* A model's own detections have met their thresholds when they were decoded. */
    bool appliesThresholds = false;
};

/* Applies those settings, and returns the detections that it has taken out. */
std::vector<Detection> filterDetections(const FilterSettings &settings, const FilterScope &scope,
                                        const FrameStamp &stamp, PointLayouts &layouts,
                                        Predictions &predictions);

} // namespace nnpipe
