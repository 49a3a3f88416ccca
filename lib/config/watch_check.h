#pragma once

#include "core/description.h"
#include "core/error.h"

namespace nnpipe {

/* What the models up to one nnpostproc can find. */
struct Sight {
    /* Null for a model with no labels. */
    std::vector<std::shared_ptr<const Labels>> labelSets;
    bool detects = false;
    /* Whether the application adds detections, with any labels. */
    bool external = false;
    bool tracks = true;
};

/*
 * Looks for zones and lines that would count nothing. A blur that would hide nothing is an error,
 * since whoever set it relies on it.
 */
void examineWatch(const PostprocessSettings &settings, const Sight &sight, const Notify &warn);

} // namespace nnpipe
