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

} // namespace nnpipe
