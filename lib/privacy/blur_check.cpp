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

} // namespace

void validateBlur(const Setting<ClassFilter> &blur, const std::vector<DetectorClasses> &detectors)
{
    if (detectors.empty())
        throw Error(Fault::Settings,
                    "{}: this works on boxes, but no model here gives any. Add a detector.",
                    blur.origin());

    const auto labels = std::make_shared<Labels>();
    size_t most = 0;
    for (const DetectorClasses &detector : detectors) {
        most = std::max(most, detector.names.size());
        for (int id = 0; id < std::ssize(detector.names); id++) {
            if (canGive(detector, id) && !detector.names[id].empty())
                labels->names.push_back(detector.names[id]);
        }
    }
    if (const std::string doubt = blur->doubtAbout({labels}); !doubt.empty())
        throw Error(Fault::Settings, "{}: {}", blur.origin(), doubt);

    for (const std::string &name : blur->names) {
        const std::optional<int> id = parseInteger(name, 0, INT_MAX);
        if (!id || std::ranges::count(labels->names, name) > 0 ||
            std::ranges::any_of(detectors, [&](const auto &one) { return canGive(one, *id); }))
            continue;
        throw Error(Fault::Settings,
                    "{}: '{}' selects nothing, since {}. Give one of the model's labels, a class "
                    "id or 'all'.",
                    blur.origin(), name,
                    static_cast<size_t>(*id) < most
                        ? "that class is the background"
                        : fmt::format("the class ids are from 0 to {}", most - 1));
    }
}

DetectorClasses statedClasses(const Labels *labels)
{
    return {labels ? labels->names : std::vector<std::string>()};
}

} // namespace nnpipe
