#include "app/plan/signature.h"

#include "app/plan/live_settings.h"
#include "base/text.h"
#include "config/setting_text.h"

namespace nnpipe::app {

namespace {

/* Quotes keep the values apart, whatever they hold. */
template <typename... Values>
std::string fieldsOf(const Values &...values)
{
    return inQuotes(std::vector<std::string>{fmt::format("{}", values)...});
}

std::string fieldsOfElements(const ElementList &elements, bool withCaps = true)
{
    std::string text;
    for (const ElementSpec &node : elements) {
        text += fieldsOf(withCaps || node.kind != ElementSpec::Kind::Caps ? node.text : "caps");
        for (const Property &property : node.properties) {
            const Key *key = node.text == "nnpostproc" ? findKey(property.name) : nullptr;
            if (property.name != "name" && !(key && changesInPlace(*key)))
                text += fieldsOf(property.name, property.value);
        }
    }
    return text;
}

std::string fieldsOfOriginal(const OriginalPlan &original)
{
    const RecordConfig record = original.record.value_or(RecordConfig());
    return fieldsOf(*record.folder, record.segment.count(), record.mostMebibytes,
                    original.history ? original.history->count() : -1) +
           fieldsOfElements(original.mainStream);
}

/* Of all that a reload changes in place, only these decide whom a `blur` finds. */
std::string weightsAndThresholdsOf(const InferencePlan &inference)
{
    std::string text;
    for (const InferencePlan::ModelStage &modelStage : inference.modelStages)
        text += fieldsOf(modelStage.traits.weights, modelStage.blur.threshold,
                         modelStage.settings.postprocess.threshold.valueOr(-1),
                         modelStage.traits.description.postprocess.threshold.valueOr(-1));
    for (const ElementSpec &node : inference.elements) {
        for (const Property &property : node.properties)
            text += property.name == "threshold" ? fieldsOf(property.value) : "";
    }
    return text;
}

} // namespace

std::string signatureOf(const SourcePlan &source)
{
    const InputConfig &input = source.config;
    return fieldsOf(input.name, *input.source, *input.width, *input.height, bool(input.rate),
                    input.rate->value(), input.index, input.loop, input.drop, *input.frames,
                    source.realTime, source.endless, inQuotes(input.members)) +
           fieldsOfElements(source.elements) +
           (source.original ? fieldsOfOriginal(*source.original) : "");
}

InferenceSignature signatureOf(const InferencePlan &inference)
{
    InferenceSignature signature;
    for (const InferencePlan::ModelStage &modelStage : inference.modelStages) {
        Description &fixed = signature.settings.emplace_back();
        for (const Key &key : allKeys()) {
            if (!changesInPlace(key))
                key.inherit(fixed, modelStage.settings);
        }
        signature.labels.push_back(modelStage.traits.labels ? *modelStage.traits.labels : Labels());
    }
    std::string &text = signature.elements;
    text = fieldsOfElements(inference.elements) + inference.filesDigest;
    if (const std::optional<AskConfig> &ask = inference.ask)
        text += fieldsOf(*ask->url, ask->model, ask->question, inQuotes(ask->events.names),
                         ask->timeout.count(), ask->maxTokens);
    if (const std::optional<SaveConfig> &save = inference.save)
        text += fieldsOf(*save->folder, inQuotes(save->snapshots.names),
                         inQuotes(save->clips.names), save->before.count(), save->after.count(),
                         save->mostMebibytes, save->bitsPerSecond, *save->originalClips);
    for (const RenderPlan &render : inference.renders) {
        if (const DebugConfig &debug = render.flow.debug; debug.mask != 0)
            text += fieldsOf(render.flow.name, debug.mask, debug.folder.string(), debug.firstFrame,
                             debug.lastFrame);
    }
    return signature;
}

bool haveFlowInCommon(const InferencePlan &earlier, const InferencePlan &later)
{
    const auto isSameFlow = [](const RenderPlan &one, const RenderPlan &other) {
        return one.flow.name == other.flow.name;
    };
    return std::ranges::find_first_of(earlier.renders, later.renders, isSameFlow) !=
           earlier.renders.end();
}

bool canShareRecorder(const InferencePlan &earlier, const InferencePlan &later)
{
    const auto storageOf = [](const InferencePlan &plan) {
        return fieldsOf(*plan.save->folder, plan.save->mostMebibytes) +
               fieldsOfElements(plan.clipEncoder);
    };
    return earlier.save && later.save && storageOf(earlier) == storageOf(later);
}

bool mayHideMore(const InferencePlan &earlier, const InferencePlan &later)
{
    const auto blurs = [](const InferencePlan::ModelStage &modelStage) {
        return modelStage.settings.postprocess.blurs();
    };
    if (!later.settings.blurs() && std::ranges::none_of(later.modelStages, blurs))
        return false;
    const InferenceSignature before = signatureOf(earlier);
    const InferenceSignature after = signatureOf(later);
    return earlier.filesDigest != later.filesDigest || before.settings != after.settings ||
           before.labels != after.labels ||
           weightsAndThresholdsOf(earlier) != weightsAndThresholdsOf(later) ||
           fieldsOfElements(earlier.elements) != fieldsOfElements(later.elements);
}

std::string signatureOf(const RenderPlan &render)
{
    return fieldsOf(render.flow.name) + fieldsOfElements(render.elements, false);
}

std::string signatureOf(const SinkPlan &sink)
{
    const OutputConfig &output = sink.config;
    return fieldsOf(output.name, output.size->width, output.size->height,
                    static_cast<int>(output.performance), sink.realTime, sink.endless,
                    sink.isMosaic(), *output.sink, *output.matchesInput) +
           fieldsOfElements(sink.elements);
}

} // namespace nnpipe::app
