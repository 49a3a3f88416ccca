#include "app/signature.h"

#include "app/live_settings.h"
#include "config/setting_text.h"

namespace nnpipe::app {

namespace {

/* Quotes keep the values apart, whatever they hold. */
template <typename... Values>
std::string fieldsOf(const Values &...values)
{
    return inQuotes(std::vector<std::string>{fmt::format("{}", values)...});
}

std::string fieldsOfChain(const Chain &chain, bool withCaps = true)
{
    std::string text;
    for (const Node &node : chain) {
        text += fieldsOf(withCaps || node.kind != Node::Kind::Caps ? node.text : "caps");
        for (const Property &property : node.properties) {
            const Key *key = node.text == "nnpostproc" ? findKey(property.name) : nullptr;
            if (property.name != "name" && !(key && changesInPlace(*key)))
                text += fieldsOf(property.name, property.value);
        }
    }
    return text;
}

} // namespace

std::string signatureOf(const SourcePlan &source)
{
    const InputConfig &input = source.config;
    return fieldsOf(input.name, *input.source, *input.width, *input.height, bool(input.rate),
                    input.rate->value(), input.index, input.loop, input.drop, *input.frames,
                    source.realTime, source.endless) +
           fieldsOfChain(source.chain);
}

std::string signatureOf(const StagePlan &stage)
{
    std::string text = fieldsOfChain(stage.chain) + stage.credentialsDigest;
    /* A description may have changed under the same name. */
    for (const StagePlan::Trio &trio : stage.trios) {
        for (const Key &key : allKeys())
            text += changesInPlace(key) ? "" : fieldsOf(*key.show(trio.settings));
        /* These two are shown only in brief. */
        text += textOf(trio.settings.postprocess.anchors->numbers);
        if (trio.traits.labels)
            text += inQuotes(trio.traits.labels->names);
    }
    if (const std::optional<SaveConfig> &save = stage.save)
        text += fieldsOf(*save->folder, inQuotes(save->snapshots.names),
                         inQuotes(save->clips.names), save->before.count(), save->after.count(),
                         save->mostMebibytes, save->bitsPerSecond);
    for (const BranchPlan &branch : stage.branches) {
        if (const DebugConfig &debug = branch.flow.debug; debug.stages != 0)
            text += fieldsOf(branch.flow.name, debug.stages, debug.folder.string(),
                             debug.firstFrame, debug.lastFrame);
    }
    return text;
}

std::string signatureOf(const BranchPlan &branch)
{
    return fieldsOf(branch.flow.name) + fieldsOfChain(branch.chain, false);
}

std::string signatureOf(const SinkPlan &sink)
{
    const OutputConfig &output = sink.config;
    return fieldsOf(output.name, output.size->width, output.size->height,
                    static_cast<int>(output.performance), sink.realTime, sink.endless,
                    sink.isMosaic()) +
           fieldsOfChain(sink.chain);
}

} // namespace nnpipe::app
