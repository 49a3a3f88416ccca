#pragma once

#include "base/error.h"
#include "config/description.h"

namespace nnpipe {

/* What the models up to one nnpostproc can find. */
struct UpstreamModels {
    struct Detector {
        /* Null if it has none. */
        std::shared_ptr<const Labels> labels;
        Setting<ClassFilter> classes;
    };

    /* Those for the whole frame. What a cascade finds is not counted. */
    std::vector<Detector> detectors;
    bool detects = false;
    /* Whether the application adds detections, with any labels. */
    bool external = false;
    bool tracks = true;
    /* Of each model, also of those in a cascade. */
    std::vector<std::shared_ptr<const Labels>> labelSets;
};

/* Looks for zones, lines and other rules that would do nothing. */
void validateZones(const PostprocessSettings &settings, const UpstreamModels &models,
                   const MessageCallback &warn);

/* The part of that which never throws. A misspelt class would have no effect, in silence. */
void warnOfUnknownClasses(const PostprocessSettings &settings, const UpstreamModels &models,
                          const MessageCallback &warn);

} // namespace nnpipe
