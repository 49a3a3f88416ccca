#include "app/plan/counts_files.h"

#include <algorithm>
#include <map>

#include <glib.h>

#include "app/config/paths.h"
#include "app/config/source_identity.h"
#include "base/digest.h"
#include "base/text.h"
#include "config/setting_text.h"

namespace nnpipe::app {

namespace {

/* Only for a person who looks into the folder. The digest is what keeps the names apart. */
std::string readable(std::string name)
{
    constexpr size_t kLongest = 40;
    name.resize(std::min(name.size(), kLongest));
    std::ranges::replace_if(
        name, [](char c) { return !g_ascii_isalnum(c); }, '_');
    return name;
}

/* The digests of the models' names in a default file's name. */
std::vector<std::string> modelsIn(const Path &file)
{
    std::vector<std::string> parts = split(file.stem().string(), '-');
    parts.pop_back();
    return parts;
}

/*
 * Links are not followed, since a deployment may point one at each new version of the file. GLib
 * gives the working directory as the shell has it, with its links.
 */
Path lastingPathOf(const Path &config)
{
    return (Path(Handle<char, g_free>(g_get_current_dir()).get()) / config).lexically_normal();
}

} // namespace

std::string nameDigestOf(const std::string &text)
{
    return sha256Of(text).substr(0, 12);
}

std::string stateNameOf(const Path &config)
{
    return fmt::format("{}-{}", readable(config.stem()), nameDigestOf(lastingPathOf(config)));
}

Path countsFileFor(const Path &folder, const AppConfig &config, const FlowConfig &flow,
                   size_t position)
{
    const std::vector<std::string> input = {lastingPathOf(config.file),
                                            config.inputs[flow.input].name};
    std::string name;
    for (const size_t model : flow.models)
        name += nameDigestOf(config.models[model].name) + "-";
    return folder /
           fmt::format("{}-{}-{}", readable(config.file.stem()), readable(input[1]),
                       nameDigestOf(inQuotes(input))) /
           fmt::format("{}{}.counts", name, position);
}

Path sourceFolderFor(const Path &folder, const AppConfig &config, const InputConfig &input)
{
    const std::vector<std::string> source = {lastingPathOf(config.file),
                                             identityOfSource(*input.source),
                                             fmt::format("{}x{}", *input.width, *input.height)};
    return folder / ("source-v1-" + nameDigestOf(inQuotes(source)));
}

bool haveModelInCommon(const Path &a, const Path &b)
{
    const std::vector<std::string> models = modelsIn(a);
    return std::ranges::find_first_of(models, modelsIn(b)) != models.end();
}

void validateCountsFiles(const Plan &plan)
{
    std::map<Path, std::string> users;
    for (const InferencePlan &inference : plan.inferences) {
        const std::string &flow = inference.renders[0].flow.name;
        for (const InferencePlan::ModelStage &modelStage : inference.modelStages) {
            if (!modelStage.countsFile() || !modelStage.counts())
                continue;
            const auto [user, isNew] = users.emplace(identityOf(*modelStage.countsFile()), flow);
            if (!isNew)
                throw Error(ErrorKind::Settings,
                            "{}: the flows '{}' and '{}' would keep their counts in this one file. "
                            "Give each its own, or remove 'counts-file'.",
                            modelStage.countsFile().origin(), user->second, flow);
        }
    }
}

} // namespace nnpipe::app
