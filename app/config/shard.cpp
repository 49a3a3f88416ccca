#include "app/config/shard.h"

#include <algorithm>

#include "base/digest.h"
#include "base/text.h"

namespace nnpipe::app {

namespace {

/* Machines with different releases have to agree on this, so it may never change. */
std::string claimOf(int shard, const std::string &input)
{
    return sha256Of(fmt::format("{}/{}", shard, input));
}

/* Returns the entry's index among those that are kept. */
template <typename Config>
size_t keepEntry(std::vector<Config> &kept, const Config &entry)
{
    const size_t index = std::ranges::find(kept, entry.name, &Named::name) - kept.begin();
    if (index == kept.size())
        kept.push_back(entry);
    return index;
}

} // namespace

std::optional<Shard> Shard::parse(const std::string &text)
{
    const std::vector<std::string> parts = split(text, '/');
    if (parts.size() != 2 || parts[0].starts_with('-'))
        return std::nullopt;
    const std::optional<int> count = parseInteger(parts[1], 1, kMost);
    const std::optional<int> index =
        parseInteger(split(parts[0], '-').back(), 0, count.value_or(0) - 1);
    return index && count ? std::optional(Shard{*index, *count}) : std::nullopt;
}

bool Shard::owns(const InputConfig &input) const
{
    if (input.shard && *input.shard < count)
        return *input.shard == index;
    const std::string own = claimOf(index, input.name);
    for (int other = 0; other < count; other++) {
        if (claimOf(other, input.name) > own)
            return false;
    }
    return true;
}

AppConfig shareOf(const AppConfig &config, const Shard &shard)
{
    AppConfig share = {config.file, config.text, config.title, config.logLevel};
    share.content = config.content;
    share.written = config.written;
    for (FlowConfig flow : config.flows) {
        if (!shard.owns(config.inputs[flow.input]))
            continue;
        flow.input = keepEntry(share.inputs, config.inputs[flow.input]);
        for (size_t &model : flow.models)
            model = keepEntry(share.models, config.models[model]);
        if (flow.output)
            flow.output = keepEntry(share.outputs, config.outputs[*flow.output]);
        share.flows.push_back(std::move(flow));
    }
    return share;
}

} // namespace nnpipe::app
