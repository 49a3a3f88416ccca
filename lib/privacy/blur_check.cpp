#include "privacy/blur_check.h"

#include <algorithm>
#include <climits>

#include "core/error.h"
#include "core/text.h"

namespace nnpipe {

namespace {

bool canGive(const DetectorClasses &detector, int id)
{
    return id != detector.background && (!detector.complete || id < std::ssize(detector.names));
}

/* For a message: a name that none of the detectors can give, or nothing. */
std::string findUnknown(const ClassFilter &filter, std::span<const Detector> detectors)
{
    const auto labels = std::make_shared<Labels>();
    size_t most = 0;
    for (const auto &[classes, regions] : detectors) {
        most = std::max(most, classes.names.size());
        for (int id = 0; id < std::ssize(classes.names); id++) {
            if (canGive(classes, id) && !classes.names[id].empty())
                labels->names.push_back(classes.names[id]);
        }
    }
    for (const std::string &name : filter.names) {
        const std::optional<int> id = parseInteger(name, 0, INT_MAX);
        if (!id || std::ranges::count(labels->names, name) > 0 ||
            std::ranges::any_of(detectors,
                                [&](const auto &one) { return canGive(one.classes, *id); }))
            continue;
        return fmt::format(
            "'{}' selects nothing, since {}. Give one of the model's labels, a class "
            "id or 'all'.",
            name,
            static_cast<size_t>(*id) < most
                ? "that class is the background"
                : fmt::format("the class ids are from 0 to {}", most - 1));
    }
    return filter.doubtAbout({labels});
}

} // namespace

void validateBlur(const Setting<ClassFilter> &blur, std::span<const Detector> detectors)
{
    if (detectors.empty())
        throw Error(Fault::Settings,
                    "{}: this works on boxes, but no model here gives any. Add a detector.",
                    blur.origin());
    if (const std::string unknown = findUnknown(*blur, detectors); !unknown.empty())
        throw Error(Fault::Settings, "{}: {}", blur.origin(), unknown);

    std::vector<const ClassFilter *> sought = {&*blur};
    for (size_t i = detectors.size(); i-- > 1;) {
        const auto &[classes, regions] = detectors[i];
        const Labels labels = {classes.names};
        if (!regions || std::ranges::none_of(sought, [&](const ClassFilter *filter) {
                return filter->canMatch(&labels);
            }))
            continue;
        if (const std::string unknown = findUnknown(*regions, detectors.first(i)); !unknown.empty())
            throw Error(Fault::Settings,
                        "{}: this needs a model that runs on 'regions', and there {}",
                        blur.origin(), unknown);
        sought.push_back(&*regions);
    }
}

DetectorClasses statedClasses(const Labels *labels)
{
    return {labels ? labels->names : std::vector<std::string>()};
}

} // namespace nnpipe
