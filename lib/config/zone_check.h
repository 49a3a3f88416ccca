#pragma once

#include "core/description.h"
#include "core/error.h"

namespace nnpipe {

/* What the models up to one nnpostproc can find. */
struct UpstreamModels {
    /* Null for a model with no labels. */
    std::vector<std::shared_ptr<const Labels>> labelSets;
    bool detects = false;
    /* Whether the application adds detections, with any labels. */
    bool external = false;
    bool tracks = true;
};

/* Looks for zones and lines that would count nothing. */
void validateZones(const PostprocessSettings &settings, const UpstreamModels &models,
                   const Notify &warn);

} // namespace nnpipe
