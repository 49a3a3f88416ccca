#pragma once

#include "core/class_filter.h"
#include "core/setting.h"

namespace nnpipe {

/* Per stream: what is hidden. */
struct PrivacySettings {
    Setting<ClassFilter> blur;
    Setting<float> blurThreshold;

    bool blurs() const { return blur && blur->names != std::vector<std::string>{"none"}; }
    bool operator==(const PrivacySettings &) const = default;
};

/* What an element's `blur` and `blur-threshold` ask of the detectors before it. */
struct BlurDemand {
    ClassFilter classes;
    float threshold = 1;

    bool operator==(const BlurDemand &) const = default;
};

} // namespace nnpipe
