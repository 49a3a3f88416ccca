#include "app/signature.h"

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
        for (const Property &property : node.properties)
            text += property.name == "name" ? "" : fieldsOf(property.name, property.value);
    }
    return text;
}

} // namespace

std::string signatureOf(const SourcePlan &source)
{
    const InputConfig &input = source.config;
    return fieldsOf(input.name, *input.source, *input.width, *input.height, bool(input.rate),
                    input.rate->value(), input.index, input.loop, input.drop, *input.frames,
                    source.realTime) +
           fieldsOfChain(source.chain);
}

std::string signatureOf(const StagePlan &stage)
{
    std::string text = fieldsOfChain(stage.chain);
    /* A description may have changed under the same name. */
    for (const StagePlan::Trio &trio : stage.trios) {
        for (const Key &key : allKeys())
            text += fieldsOf(*key.show(trio.settings));
        if (const auto &labels = trio.settings.postprocess.labels)
            text += inQuotes((*labels)->names);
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
                    static_cast<int>(output.performance), sink.realTime, sink.isMosaic()) +
           fieldsOfChain(sink.chain);
}

} // namespace nnpipe::app
