#include "app/plan/counts_files.h"

#include <algorithm>
#include <map>

#include <glib.h>

#include "app/config/paths.h"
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

std::string digestOf(const std::string &text)
{
    return sha256Of(text).substr(0, 12);
}

/* The digests of the models' names in a default file's name. */
std::vector<std::string> modelsIn(const Path &file)
{
    std::vector<std::string> parts = split(file.stem().string(), '-');
    parts.pop_back();
    return parts;
}

bool haveModelInCommon(const Path &a, const Path &b)
{
    const std::vector<std::string> models = modelsIn(a);
    return std::ranges::find_first_of(models, modelsIn(b)) != models.end();
}

void moveCounts(const Path &from, const Path &to)
{
    std::error_code failed;
    std::filesystem::rename(from, to, failed);
    if (failed)
        throw Error(ErrorKind::Output,
                    "{}: the counts cannot be moved: {}. Make its folder writable.", from.string(),
                    failed.message());
}

Path linkOfFlow(const Path &folder, const std::string &flow, size_t number)
{
    return folder / fmt::format("flow-v1-{}-{}", digestOf(flow), number);
}

/* Whether a flow counts in this file, or did so and may be about to take its counts along. */
bool isClaimed(const Path &former, const InferencePlan &inference, size_t number)
{
    return std::ranges::any_of(inference.countsFilesInUse, [&](const auto &use) {
        const auto &[file, flow] = use;
        std::error_code failed;
        const Path link = linkOfFlow(file.parent_path(), flow, number);
        return file == former ||
               (std::filesystem::read_symlink(link, failed) == former.filename() &&
                haveModelInCommon(former, file));
    });
}

/* Adding a model to a flow, as for a `blur`, changes the name of its file. */
void takeOverFormerCounts(const Path &file, const InferencePlan &inference, size_t number)
{
    std::error_code failed;
    if (std::filesystem::exists(file, failed))
        return;
    for (const auto &entry : std::filesystem::directory_iterator(file.parent_path(), failed)) {
        const Path &former = entry.path();
        if (former.extension() != file.extension() || isClaimed(former, inference, number) ||
            !haveModelInCommon(former, file))
            continue;
        moveCounts(former, file);
        return;
    }
}

/*
 * A link for each flow names the file that it last counted in. Without that, a flow whose models
 * change could take up the old counts of another flow that once had those models.
 */
void followFlows(const Path &file, const InferencePlan &inference, size_t number)
{
    namespace fs = std::filesystem;
    std::error_code failed;
    std::vector<Path> links;
    std::vector<Path> formers;
    for (const RenderPlan &render : inference.renders) {
        links.push_back(linkOfFlow(file.parent_path(), render.flow.name, number));
        formers.push_back(file.parent_path() / fs::read_symlink(links.back(), failed));
    }
    const auto former = std::ranges::find_if(formers, [&](const Path &one) {
        return isFile(one) && !inference.countsFilesInUse.contains(one) &&
               haveModelInCommon(one, file);
    });
    if (former != formers.end() && std::ranges::count(formers, file) == 0)
        moveCounts(*former, file);
    else
        takeOverFormerCounts(file, inference, number);

    /* If the folder cannot be written, the element says so. */
    fs::create_directories(file.parent_path(), failed);
    for (const Path &link : links) {
        fs::remove(link, failed);
        fs::create_symlink(file.filename(), link, failed);
    }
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

std::string stateNameOf(const Path &config)
{
    return fmt::format("{}-{}", readable(config.stem()), digestOf(lastingPathOf(config)));
}

Path countsFileFor(const Path &folder, const AppConfig &config, const FlowConfig &flow,
                   size_t position)
{
    const std::vector<std::string> input = {lastingPathOf(config.file),
                                            config.inputs[flow.input].name};
    std::string name;
    for (const size_t model : flow.models)
        name += digestOf(config.models[model].name) + "-";
    return folder /
           fmt::format("{}-{}-{}", readable(config.file.stem()), readable(input[1]),
                       digestOf(inQuotes(input))) /
           fmt::format("{}{}.counts", name, position);
}

void takeOverDefaultCounts(const InferencePlan &inference)
{
    namespace fs = std::filesystem;
    size_t number = 0;
    for (const InferencePlan::ModelStage &modelStage : inference.modelStages) {
        if (modelStage.counts && inference.countsFilesInUse.contains(*modelStage.countsFile))
            followFlows(*modelStage.countsFile, inference, number++);
        const Path named = *modelStage.countsFile;
        std::error_code failed;
        if (!isFile(modelStage.defaultCountsFile) || fs::exists(named, failed) || failed)
            continue;
        /* It is copied, since the two may be on different file systems. */
        fs::create_directories(named.parent_path(), failed);
        const bool copied = fs::copy_file(modelStage.defaultCountsFile, named, failed);
        const std::string cause = failed.message();
        fs::remove(copied ? modelStage.defaultCountsFile : named, failed);
        if (!copied)
            throw Error(ErrorKind::Output,
                        "{}: the counts in {} cannot be moved here: {}. Set counts-file to a "
                        "place that can be written.",
                        named.string(), modelStage.defaultCountsFile.string(), cause);
    }
}

void validateCountsFiles(const Plan &plan)
{
    std::map<Path, std::string> users;
    for (const InferencePlan &inference : plan.inferences) {
        const std::string &flow = inference.renders[0].flow.name;
        for (const InferencePlan::ModelStage &modelStage : inference.modelStages) {
            if (!modelStage.countsFile || !modelStage.counts)
                continue;
            const auto [user, isNew] = users.emplace(identityOf(*modelStage.countsFile), flow);
            if (!isNew)
                throw Error(ErrorKind::Settings,
                            "{}: the flows '{}' and '{}' would keep their counts in this one file. "
                            "Give each its own, or remove 'counts-file'.",
                            modelStage.countsFile.origin(), user->second, flow);
        }
    }
}

} // namespace nnpipe::app
