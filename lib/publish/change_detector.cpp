#include "publish/change_detector.h"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "base/text.h"

namespace nnpipe {

namespace {

/* Numbers, such as a speed, change as scores do. */
std::string contentsOf(const Attributes &attributes)
{
    std::string text;
    for (const Attribute &one : attributes)
        text += one.name + (one.isText || !parseNumber(one.value) ? "=" + one.value : "") + ";";
    return text;
}

/* Equal for predictions that hold the same things, in any order. */
std::string contentsOf(const Predictions &predictions)
{
    /* Tiny segments flicker, so they are ignored. */
    constexpr float kNotableShare = 0.01F;
    std::vector<std::string> items;
    const auto add = [&](const Category &category, const std::string &more) {
        items.push_back(fmt::format("{}/{}{}", category.model, category.classId, more));
    };
    for (size_t i = 0; predictions.detections && i < predictions.detections->size(); i++) {
        const Detection &one = (*predictions.detections)[i];
        add(one.category,
            fmt::format("#{}({}){}", one.trackId, one.children ? contentsOf(*one.children) : "",
                        contentsOf(one.attributes)));
    }
    for (size_t i = 0; predictions.texts && i < predictions.texts->size(); i++)
        items.push_back((*predictions.texts)[i].model + ":" + (*predictions.texts)[i].text);
    std::map<std::string, bool> named;
    for (size_t i = 0; predictions.classifications && i < predictions.classifications->size();
         i++) {
        const Category &category = (*predictions.classifications)[i].category;
        if (!std::exchange(named[category.model], true))
            add(category, "");
    }
    for (size_t i = 0; predictions.segments && i < predictions.segments->size(); i++) {
        if ((*predictions.segments)[i].share >= kNotableShare)
            add((*predictions.segments)[i].category, "");
    }
    std::ranges::sort(items);
    return join(items);
}

} // namespace

bool ChangeDetector::isChange(const FrameResults &results)
{
    if (results.status == Status::Skipped)
        return !results.events.empty();
    std::string now = (results.status == Status::Failed ? "!" : "") + contentsOf(results) +
                      contentsOf(results.attributes);
    return std::exchange(last_, now) != now || !results.events.empty();
}

} // namespace nnpipe
