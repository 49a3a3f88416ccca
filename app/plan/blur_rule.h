#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "config/description.h"

namespace nnpipe::app {

/* What a flow hides. */
struct BlurRule {
    std::vector<std::string> classes;
    /* The lowest that has been set for its detectors, and the lowest of their usual ones. */
    float threshold = 1;
    float usualThreshold = 1;

    void addClasses(const PostprocessSettings &settings);
    /* Of all the scores from which these settings have one of `classes` blurred. */
    void addThresholds(const PostprocessSettings &settings);

    float effectiveThreshold() const { return std::min(threshold, usualThreshold); }
    bool hidesClassesOf(const BlurRule &other) const;
    /* Usual thresholds are not compared, since each model has its own scale of scores. */
    bool hidesAllOf(const BlurRule &other) const;
};

} // namespace nnpipe::app
