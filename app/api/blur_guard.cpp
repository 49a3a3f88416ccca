#include "app/api/blur_guard.h"

#include <algorithm>

#include "app/config/config_file.h"
#include "app/config/source_identity.h"
#include "app/plan/signature.h"
#include "base/text.h"
#include "config/model_source.h"
#include "gst/elements.h"

namespace nnpipe::app {

namespace {

constexpr unsigned kWouldUncover = 403;

/* The flow's models need not be loaded, since the API may have replaced them. */
BlurRule blurRuleOf(const AppConfig &config, const FlowConfig &flow)
{
    const StreamConfig &stream = config.inputs[flow.input].stream;
    BlurRule rule = {.threshold = stream.sharedThreshold};
    std::vector<PostprocessSettings> all = {stream.describe().postprocess};
    for (const size_t model : flow.models) {
        const Description given = config.models[model].describe(true);
        all.push_back(
            layered(given, findModel(*given.model, installation()).description).postprocess);
    }
    for (const PostprocessSettings &settings : all)
        rule.addClasses(settings);
    rule.addThresholds(all.front());
    return rule;
}

void refuseToUncover(const std::string &input, const BlurRule &later, const BlurRule &earlier)
{
    if (!later.hidesClassesOf(earlier))
        throw Refusal(kWouldUncover,
                      fmt::format("This would show what the input '{}' blurs: {}. Give the same "
                                  "'blur' with the change.",
                                  input, join(earlier.classes)));
    if (!later.hidesAllOf(earlier))
        throw Refusal(kWouldUncover,
                      fmt::format("This would blur less, since the input '{}' blurs from a score "
                                  "of {}. Give that 'threshold' with the change. To report less, "
                                  "send such as \"limits\": {{\"all\": 0.5}}.",
                                  input, earlier.threshold));
}

/* In a cascade, the lowest threshold of all may stay while that of another model rises. */
void refuseHigherThresholds(const std::string &input, const InferencePlan &later,
                            const InferencePlan &earlier)
{
    const std::vector<std::string> classes = earlier.blur().classes;
    for (const InferencePlan::ModelStage &one : earlier.modelStages) {
        const auto same =
            std::ranges::find(later.modelStages, one.model, &InferencePlan::ModelStage::model);
        if (same != later.modelStages.end())
            refuseToUncover(input, {classes, same->blur.effectiveThreshold()},
                            {classes, one.blur.threshold});
    }
}

void refuseOtherSize(const InputConfig &edited, const InputConfig &other, const BlurRule &ofOther)
{
    if (!ofOther.classes.empty() && showSameCamera(other, edited) &&
        (*other.width != *edited.width || *other.height != *edited.height))
        throw Refusal(kWouldUncover,
                      fmt::format("At another size, the model may miss what the input '{}' blurs. "
                                  "Keep its 'width' and 'height', or set them in the config.",
                                  other.name));
}

} // namespace

ConfigsBlur::ConfigsBlur(const AppConfig &changed)
{
    Diagnostics ignored(changed.file);
    own_ = readAppConfig({changed.file, changed.text, changed.content}, ignored);
    std::ranges::transform(changed.models, std::back_inserter(changedModels_), &Named::name);
}

/* Other weights, or the same with another `area` or other labels, may find fewer. */
void ConfigsBlur::refuseOtherModels(const FlowConfig &later, const FlowConfig &own) const
{
    auto next = later.models.begin();
    for (const size_t model : own.models) {
        const std::string &name = own_.models[model].name;
        next = std::find_if(next, later.models.end(),
                            [&](size_t one) { return changedModels_.at(one) == name; });
        if (next == later.models.end())
            throw Refusal(
                kWouldUncover,
                fmt::format("Without the model '{}', this may show what the input '{}' "
                            "blurs. Keep its models and their order, or change them in the config.",
                            name, own_.inputs[own.input].name));
        ++next;
    }
}

void ConfigsBlur::refuseToUndo(const std::string &input, const Plan &after) const
{
    const auto inFile = std::ranges::find(own_.inputs, input, &Named::name);
    for (const InferencePlan &later : after.inferences) {
        const InputConfig &edited = after.sources[later.source].config;
        if (edited.name != input)
            continue;
        const bool hasOwnSource = inFile != own_.inputs.end() && showSameCamera(*inFile, edited);
        for (const FlowConfig &flow : own_.flows) {
            const InputConfig &other = own_.inputs[flow.input];
            const auto isThisFlow = [&](const RenderPlan &one) {
                return one.flow.name == flow.name;
            };
            if (other.name == input ? std::ranges::none_of(later.renders, isThisFlow)
                                    : hasOwnSource || !showSameCamera(other, edited))
                continue;
            const BlurRule rule = blurRuleOf(own_, flow);
            refuseToUncover(other.name, later.blur(), rule);
            refuseOtherSize(edited, other, rule);
            if (!rule.classes.empty())
                refuseOtherModels(later.renders[0].flow, flow);
        }
    }
}

void refuseWeakerBlur(const WriteRequest &request, const Plan &before, const Plan &after,
                      const WrittenSite &written)
{
    /* A `blur` that the input lacks so far would replace that of a model. */
    const auto input = written.inputs.find(request.input);
    const bool changesOwnBlur = request.body.contains("blur") && input != written.inputs.end() &&
                                input->second.keys.contains("blur");
    for (const InferencePlan &later : after.inferences) {
        const InputConfig &edited = after.sources[later.source].config;
        if (edited.name != request.input)
            continue;
        const bool isNewSource = std::ranges::none_of(before.sources, [&](const SourcePlan &one) {
            return one.config.name == edited.name && showSameCamera(one.config, edited);
        });
        for (const InferencePlan &earlier : before.inferences) {
            const InputConfig &other = before.sources[earlier.source].config;
            if (other.name == edited.name ? !haveFlowInCommon(earlier, later) || changesOwnBlur
                                          : !isNewSource || !showSameCamera(other, edited))
                continue;
            refuseToUncover(other.name, later.blur(), earlier.blur());
            refuseHigherThresholds(other.name, later, earlier);
            refuseOtherSize(edited, other, earlier.blur());
        }
    }
}

} // namespace nnpipe::app
