#pragma once

#include <map>

#include "core/frame_stamp.h"
#include "zones/polygon.h"
#include "zones/settings.h"

namespace nnpipe {

/* Applies the settings `ignore` and `limits` to one stream. One thread may use it at a time. */
class DetectionFilter
{
public:
    /* Which detections the settings are for. */
    struct Scope {
        /* Those of this model, also nested ones. If it is empty, all that are not nested. */
        std::string_view model;
        /* A model's own detections have met their thresholds when they were decoded. */
        bool appliesThresholds = false;
    };

    /* Returns those that it has taken out. */
    std::vector<Detection> apply(const FilterSettings &settings, const Scope &scope,
                                 const FrameStamp &stamp, Predictions &predictions);

private:
    struct Pass;

    /* By the name of the area. */
    std::map<std::string, PointLayout> layouts_;
};

} // namespace nnpipe
