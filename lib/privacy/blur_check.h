#pragma once

#include "core/description.h"
#include "core/examination.h"

namespace nnpipe {

/* Throws if `blur` names a class that none of the detectors can give, or if there is none. */
void validateBlur(const Setting<ClassFilter> &blur, const std::vector<DetectorClasses> &detectors);

/* What is known of a detector before its first result. The labels may be null. */
DetectorClasses statedClasses(const Labels *labels);

} // namespace nnpipe
