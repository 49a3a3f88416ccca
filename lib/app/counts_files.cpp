#include "app/counts_files.h"

#include <algorithm>
#include <map>

#include <glib.h>

#include "app/paths.h"
#include "config/setting_text.h"
#include "core/handle.h"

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

} // namespace

Path countsFileFor(const Path &folder, const AppConfig &config, const FlowConfig &flow,
                   size_t position, bool main)
{
    const bool sharesFirstModel = std::ranges::any_of(config.flows, [&](const FlowConfig &other) {
        return other.input == flow.input && other.models != flow.models && !other.models.empty() &&
               other.models[0] == flow.models[0];
    });
    /* Links are not followed, since a deployment may point one at each new version of the file. */
    std::vector<std::string> key = {std::filesystem::absolute(config.file).lexically_normal(),
                                    config.inputs[flow.input].name,
                                    config.models[flow.models[0]].name};
    if (flow.models.size() > 1 && (sharesFirstModel || !main)) {
        for (size_t i = 1; i < flow.models.size(); i++)
            key.push_back(config.models[flow.models[i]].name);
        key.push_back(std::to_string(position));
    }
    const Handle<char, g_free> digest(
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, inQuotes(key).c_str(), -1));
    return folder / fmt::format("{}-{}-{}-{:.16}.counts", readable(config.file.stem()),
                                readable(key[1]), readable(key[2]), digest.get());
}

void takeOverDefaultCounts(const StagePlan &stage)
{
    namespace fs = std::filesystem;
    for (const StagePlan::Trio &trio : stage.trios) {
        const Path named = *trio.countsFile;
        std::error_code failed;
        if (!isFile(trio.defaultCountsFile) || fs::exists(named, failed) || failed)
            continue;
        /* It is copied, since the two may be on different file systems. */
        fs::create_directories(named.parent_path(), failed);
        const bool copied = fs::copy_file(trio.defaultCountsFile, named, failed);
        const std::string cause = failed.message();
        fs::remove(copied ? trio.defaultCountsFile : named, failed);
        if (!copied)
            throw Error(Fault::Output,
                        "{}: the counts in {} cannot be moved here: {}. Set counts-file to a "
                        "place that can be written.",
                        named.string(), trio.defaultCountsFile.string(), cause);
    }
}

void examineCountsFiles(const Plan &plan)
{
    std::map<Path, std::string> users;
    for (const StagePlan &stage : plan.stages) {
        const std::string &flow = stage.branches[0].flow.name;
        for (const StagePlan::Trio &trio : stage.trios) {
            if (!trio.countsFile || !trio.counts)
                continue;
            const auto [user, isNew] = users.emplace(identityOf(*trio.countsFile), flow);
            if (!isNew)
                throw Error(Fault::Settings,
                            "{}: the flows '{}' and '{}' would keep their counts in this one file. "
                            "Give each its own, or remove 'counts-file'.",
                            trio.countsFile.origin(), user->second, flow);
        }
    }
}

} // namespace nnpipe::app
