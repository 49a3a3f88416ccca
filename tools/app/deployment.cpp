#include "app/deployment.h"

#include <algorithm>

#include "app/config_file.h"
#include "app/counts_files.h"
#include "app/descriptors.h"
#include "app/model_loader.h"
#include "app/on_demand.h"
#include "config/setting_text.h"
#include "core/digest.h"
#include "publish/credentials.h"

namespace nnpipe::app {

namespace {

std::string digestOf(const Credentials &credentials)
{
    constexpr size_t kLongestPem = size_t{1} << 20;
    std::vector<std::string> parts = {credentials.username, credentials.password,
                                      credentials.mechanism};
    for (const std::string &file :
         {credentials.authority, credentials.certificate, credentials.key})
        parts.push_back(file.empty() ? "" : readStart(file, "PEM file", kLongestPem));
    return sha256Of(inQuotes(parts));
}

} // namespace

Deployment::Deployment(const Path &file, const Shard &shard, Purpose purpose,
                       const std::stop_token &stop, const AppConfig *running)
    : problems(file), config(readAppConfig(file, problems)),
      ends(std::ranges::all_of(config.inputs, &InputConfig::ends))
{
    if (purpose != Purpose::Running)
        examineSyntax(config, problems);
    /* Every shard refuses the same mistakes, but opens only what is its own. */
    if (problems.errors() == 0)
        config = shareOf(config, shard);
    if (purpose == Purpose::CheckingSyntax)
        return;
    if (purpose == Purpose::Running && problems.errors() == 0)
        findFinishedVideos(config, running, stop);
    preflight = examine(config, purpose, problems, stop, running);
    if (problems.errors() == 0 && !stop.stop_requested())
        problems.attempt([&] { examinePlan(purpose); });
}

void Deployment::examinePlan(Purpose purpose)
{
    const Plan planned = plan(PlanUse::Running);
    examineCountsFiles(planned);
    if (purpose != Purpose::Running)
        return;
    examineDescriptors(planned, config.file);
    for (const StagePlan &stage : planned.stages) {
        for (const StagePlan::Trio &trio : stage.trios) {
            if (trio.credentials && !credentialsDigests.contains(*trio.credentials))
                credentialsDigests[*trio.credentials] =
                    digestOf(readCredentials(*trio.credentials));
        }
    }
}

Plan Deployment::plan(PlanUse use) const
{
    Plan planned = makePlan(config, preflight.traits, preflight.machine, use);
    for (StagePlan &stage : planned.stages) {
        for (const StagePlan::Trio &trio : stage.trios) {
            if (trio.credentials && credentialsDigests.contains(*trio.credentials))
                stage.credentialsDigest += credentialsDigests.at(*trio.credentials);
        }
    }
    return planned;
}

void Deployment::reloadModels(const std::set<std::string> &flows, const std::stop_token &stop)
{
    unloadable.clear();
    /* For each model that has been tried, why it failed. */
    std::map<size_t, std::string> failures;
    for (const FlowConfig &flow : config.flows) {
        for (const size_t index : flows.contains(flow.name) ? flow.models : std::vector<size_t>()) {
            const ModelConfig &model = config.models[index];
            try {
                if (failures.emplace(index, "").second)
                    preflight.traits[index] = loadModel(model, stop);
            } catch (const Error &error) {
                failures[index] = problems.placed(model.path.origin(), error.what());
            }
            if (!failures[index].empty())
                unloadable[flow.name] = failures[index];
        }
    }
}

bool Deployment::printsResults() const
{
    const auto prints = [](const Description &one) { return *one.postprocess.results == "-"; };
    return std::ranges::any_of(preflight.traits, prints, &ModelTraits::settings) ||
           std::ranges::any_of(config.inputs, prints,
                               [](const InputConfig &input) { return input.stream.describe(); });
}

} // namespace nnpipe::app
