#include "app/plan/blur_rule.h"

namespace nnpipe::app {

bool BlurRule::hidesClassesOf(const BlurRule &other) const
{
    const auto hides = [&](const std::string &name) {
        return std::ranges::count(classes, name) > 0;
    };
    return hides("all") || std::ranges::all_of(other.classes, hides);
}

bool BlurRule::hidesAllOf(const BlurRule &other) const
{
    return other.classes.empty() ||
           (hidesClassesOf(other) && effectiveThreshold() <= other.threshold);
}

} // namespace nnpipe::app
