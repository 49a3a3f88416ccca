#include "app/api/blur_guard.h"

#include <algorithm>

#include "app/plan/signature.h"
#include "base/text.h"

namespace nnpipe::app {

namespace {

bool blursClass(const InferencePlan &inference, const std::string &name)
{
    return std::ranges::any_of(inference.modelStages, [&](const InferencePlan::ModelStage &one) {
        return std::ranges::count(one.blurred, name) + std::ranges::count(one.blurred, "all") > 0;
    });
}

bool blursAllOf(const InferencePlan &later, const InferencePlan &earlier)
{
    return std::ranges::all_of(earlier.modelStages, [&](const InferencePlan::ModelStage &one) {
        return std::ranges::all_of(one.blurred, std::bind_front(blursClass, std::cref(later)));
    });
}

bool raisesThresholdOfBlur(const InferencePlan &later, const InferencePlan &earlier)
{
    if (std::ranges::none_of(earlier.modelStages, &InferencePlan::ModelStage::blurs))
        return false;
    return std::ranges::any_of(earlier.modelStages, [&](const InferencePlan::ModelStage &one) {
        const auto same =
            std::ranges::find(later.modelStages, one.model, &InferencePlan::ModelStage::model);
        return same != later.modelStages.end() && same->blurThreshold > one.blurThreshold;
    });
}

} // namespace

void refuseWeakerBlur(const WriteRequest &request, const Plan &before, const Plan &after,
                      const WrittenSite &written)
{
    constexpr unsigned kForbidden = 403;
    /* A `blur` that the input lacks so far would replace that of a model or of the whole config. */
    const auto input = written.inputs.find(request.input);
    const bool changesOwnBlur = request.body.contains("blur") && input != written.inputs.end() &&
                                input->second.keys.contains("blur");
    for (const InferencePlan &later : after.inferences) {
        const InputConfig &edited = after.sources[later.source].config;
        if (edited.name != request.input)
            continue;
        const bool isNewSource = std::ranges::none_of(before.sources, [&](const SourcePlan &one) {
            return one.config.name == edited.name && *one.config.source == *edited.source;
        });
        for (const InferencePlan &earlier : before.inferences) {
            const InputConfig &other = before.sources[earlier.source].config;
            const bool isSame = other.name == edited.name;
            if (isSame ? !haveFlowInCommon(earlier, later)
                       : !isNewSource || *other.source != *edited.source)
                continue;
            if (!blursAllOf(later, earlier) && !(isSame && changesOwnBlur))
                throw Refusal(kForbidden, fmt::format("This would show what the input '{}' blurs. "
                                                      "Give the same 'blur' with the change.",
                                                      other.name));
            if (isSame && raisesThresholdOfBlur(later, earlier))
                throw Refusal(
                    kForbidden,
                    "A higher 'threshold' would blur less, since the present one is below the "
                    "model's usual one. To report less, send such as \"limits\": {\"all\": 0.5}.");
        }
    }
}

} // namespace nnpipe::app
