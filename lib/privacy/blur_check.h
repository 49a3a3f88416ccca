#pragma once

#include <span>

#include "core/description.h"
#include "core/examination.h"

namespace nnpipe {

struct Detector {
    DetectorClasses classes;
    /* Set if it runs on earlier detections. */
    std::optional<ClassFilter> regions;
};

/* Throws if `blur` names a class that none of the detectors, which are in order, can find. */
void validateBlur(const Setting<ClassFilter> &blur, std::span<const Detector> detectors);

/* What is known of a detector before its first result. The labels may be null. */
DetectorClasses statedClasses(const Labels *labels);

} // namespace nnpipe
