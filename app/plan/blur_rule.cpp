#include "app/plan/blur_rule.h"

#include "core/labels.h"

namespace nnpipe::app {

void BlurRule::addClasses(const PostprocessSettings &settings)
{
    if (settings.blurs())
        std::ranges::copy(settings.blur->names, std::back_inserter(classes));
}

void BlurRule::addThresholds(const PostprocessSettings &settings)
{
    threshold =
        std::min({threshold, settings.threshold.valueOr(1), settings.blurThreshold.valueOr(1)});
    if (!*settings.limits)
        return;
    /* An id may stand for any label. */
    const Labels hidden = {.names = classes};
    for (const ClassLimits::Entry &entry : (*settings.limits)->entries) {
        const Labels limited = {.names = entry.classes.names};
        if (entry.threshold &&
            (entry.classes.canMatch(&hidden) || ClassFilter{classes}.canMatch(&limited)))
            threshold = std::min(threshold, *entry.threshold);
    }
}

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
