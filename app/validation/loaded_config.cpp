#include "app/validation/loaded_config.h"

#include <algorithm>

#include <unistd.h>

#include "app/api/blur_guard.h"
#include "app/api/changes_file.h"
#include "app/config/picture_set.h"
#include "app/events/chat_client.h"
#include "app/plan/counts_files.h"
#include "app/plan/descriptors.h"
#include "app/plan/source_use.h"
#include "app/runtime/element_maker.h"
#include "app/validation/model_preload.h"
#include "app/validation/on_demand.h"
#include "app/validation/original_video.h"
#include "base/digest.h"
#include "config/setting_text.h"
#include "core/user_code.h"
#include "publish/credentials.h"
#include "results/gallery.h"

namespace nnpipe::app {

namespace {

/* A script may import the modules beside it. */
std::string digestOfCode(const Path &file)
{
    constexpr size_t kMostHashed = size_t{64} << 20;
    std::string digest = sha256Of(readStart(file, "file of code", kMostHashed));
    for (const Path &other : listFolder(std::filesystem::absolute(file).parent_path())) {
        if (other.extension() == ".py" && access(other.c_str(), R_OK) == 0 && isFile(other))
            digest += sha256Of(readStart(other, "file of code", kMostHashed));
    }
    return digest;
}

std::string digestOf(const Credentials &credentials)
{
    constexpr size_t kLongestPem = size_t{1} << 20;
    std::vector<std::string> parts = {credentials.username, credentials.password, credentials.token,
                                      credentials.mechanism};
    for (const std::string &file :
         {credentials.authority, credentials.certificate, credentials.key})
        parts.push_back(file.empty() ? "" : readStart(file, "PEM file", kLongestPem));
    return sha256Of(inQuotes(parts));
}

} // namespace

LoadedConfig::LoadedConfig(const Path &file, const Shard &shard, Purpose purpose,
                           const std::stop_token &stop, const AppConfig *running,
                           const std::optional<std::string> &text)
    : diagnostics(file)
{
    const ChangesFile changes(file);
    ConfigSource source = {file, text};
    if (!text && purpose != Purpose::CheckingSyntax)
        diagnostics.attempt([&] { source.changes = changes.load(); });
    loadWhatCanRun(source, shard, purpose, stop, running, {});
    if (config.written && config.written->isChanged)
        diagnostics.warning(
            fmt::format("{}: the API has changed some of its inputs. To undo that, delete {}.",
                        file.string(), changes.path().string()));
}

LoadedConfig::LoadedConfig(const AppConfig &running, const SiteChanges &changes,
                           const std::string &edited, const Shard &shard,
                           const std::stop_token &stop)
    : diagnostics(running.file)
{
    loadWhatCanRun({running.file, running.text, running.content, changes}, shard, Purpose::Running,
                   stop, &running, edited);
}

/*
 * A stored change may have lost its file or its model. That must not stop the site, on whose page
 * it can be mended. The whole input is left out, since the change may have added a `blur`.
 */
void LoadedConfig::loadWhatCanRun(ConfigSource source, const Shard &shard, Purpose purpose,
                                  const std::stop_token &stop, const AppConfig *running,
                                  const std::string &edited)
{
    const LoadedConfig unloaded = *this;
    Causes causes;
    for (bool again = true; std::exchange(again, false);) {
        *this = unloaded;
        load(source, shard, purpose, stop, running);
        if (!config.written)
            break;
        source.changes = config.written->updated(source.changes);
        const auto faults = diagnostics.errors() > 0 ? findBrokenChanges(source.changes, running)
                            : stop.stop_requested()  ? Causes()
                                                     : findUncoveringChanges(source.changes);
        for (const auto &[name, cause] : faults) {
            if (name == edited || !causes.emplace(name, cause).second)
                continue;
            source.changes[name] = config.written->changeTo(name, {});
            again = true;
        }
    }
    for (const auto &[name, cause] : causes)
        diagnostics.warning(
            fmt::format("{} That input is left out. Add it again, or remove it.", cause));
    leftOut = std::move(causes);
}

/* One that is running is not given up for a mistake that a reload brings. */
LoadedConfig::Causes LoadedConfig::findBrokenChanges(const SiteChanges &changes,
                                                     const AppConfig *running) const
{
    Causes causes;
    for (const std::string &error : diagnostics.textsOf(true)) {
        for (const auto &[name, change] : changes) {
            if (error.find(placeOfChange(name)) != std::string::npos &&
                (!running || std::ranges::count(running->inputs, name, &Named::name) == 0))
                causes.emplace(name, error);
        }
    }
    return causes;
}

/* The config may have got its `blur` after the change was made. */
LoadedConfig::Causes LoadedConfig::findUncoveringChanges(const SiteChanges &changes) const
{
    if (changesNothing(changes))
        return {};
    Causes causes;
    const ConfigsBlur blur(config);
    const Plan planned = plan();
    for (const auto &[name, change] : changes) {
        try {
            if (!change.isEmpty())
                blur.refuseToUndo(name, planned);
        } catch (const std::exception &refusal) {
            causes[name] = fmt::format("{}: {}", placeOfChange(name), refusal.what());
        }
    }
    return causes;
}

void LoadedConfig::load(const ConfigSource &source, const Shard &shard, Purpose purpose,
                        const std::stop_token &stop, const AppConfig *running)
{
    config = readAppConfig(source, diagnostics);
    ends = std::ranges::all_of(config.inputs, &InputConfig::ends);
    if (diagnostics.errors() == 0 && config.flows.empty() && purpose != Purpose::Running)
        diagnostics.warning(fmt::format(
            "{}: there are no inputs, so it runs only with --http, whose API can add some.",
            source.file.string()));
    if (purpose != Purpose::Running)
        validateSyntax(config, diagnostics);
    /* Every shard refuses the same mistakes, but opens only what is its own. */
    if (diagnostics.errors() == 0)
        config = shareOf(config, shard);
    if (purpose == Purpose::CheckingSyntax)
        return;
    if (purpose == Purpose::Running && diagnostics.errors() == 0)
        findFinishedVideos(config, running, stop);
    for (InputConfig &input : config.inputs) {
        diagnostics.attempt(
            [&] {
                input.pictures =
                    std::make_shared<const std::vector<Path>>(findPictures(input.members));
            },
            input.source.origin());
    }
    if (diagnostics.errors() == 0)
        findOriginalVideos(config, purpose, diagnostics, stop);
    preflight = validate(config, purpose, diagnostics, stop, running);
    if (diagnostics.errors() == 0 && !stop.stop_requested())
        diagnostics.attempt([&] { validatePlan(purpose); });
}

void LoadedConfig::validatePlan(Purpose purpose)
{
    const Plan planned = plan();
    validateCountsFiles(planned);
    validateOriginals(planned);
    if (std::ranges::any_of(planned.sources,
                            [](const SourcePlan &one) { return one.original.has_value(); })) {
        for (const char *element : {"h264parse", "h265parse", "matroskamux"})
            makeElement({element});
    }
    if (purpose != Purpose::Running)
        return;
    validateDescriptors(planned, config.file);
    for (const InferencePlan &inference : planned.inferences) {
        for (const InferencePlan::ModelStage &modelStage : inference.modelStages) {
            for (const Route &route : modelStage.routes) {
                if (route.broker && !credentialsDigests.contains({route.place, route.credentials}))
                    credentialsDigests[{route.place, route.credentials}] =
                        digestOf(readCredentials(route.credentials, *route.broker));
            }
            for (const Setting<std::string> &file :
                 {modelStage.postprocess.script, modelStage.postprocess.decoder}) {
                if (namesCodeFile(*file) && !otherDigests.contains(*file))
                    otherDigests[*file] = digestOfCode(*file);
            }
            if (!modelStage.postprocess.gallery->empty() &&
                !otherDigests.contains(*modelStage.postprocess.gallery))
                otherDigests[*modelStage.postprocess.gallery] =
                    Gallery::fingerprintOf(Gallery::list(modelStage.postprocess.gallery));
        }
        const std::string keyFile = inference.ask.value_or(AskConfig()).keyFile;
        otherDigests[keyFile] = sha256Of(readApiKey(keyFile));
    }
}

Plan LoadedConfig::plan() const
{
    const auto digestOfFile = [&](const std::string &file) {
        return !file.empty() && otherDigests.contains(file) ? otherDigests.at(file) : "";
    };
    Plan planned = makePlan(config, preflight.traits, preflight.host);
    for (InferencePlan &inference : planned.inferences) {
        for (const InferencePlan::ModelStage &modelStage : inference.modelStages) {
            for (const Route &route : modelStage.routes) {
                if (credentialsDigests.contains({route.place, route.credentials}))
                    inference.filesDigest +=
                        credentialsDigests.at({route.place, route.credentials});
            }
            for (const auto &file : {modelStage.postprocess.script, modelStage.postprocess.decoder,
                                     modelStage.postprocess.gallery})
                inference.filesDigest += digestOfFile(*file);
        }
        inference.filesDigest += digestOfFile(inference.ask.value_or(AskConfig()).keyFile);
    }
    return planned;
}

void LoadedConfig::reloadModels(const std::set<std::string> &flows, const std::stop_token &stop)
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
                failures[index] = diagnostics.placed(model.path.origin(), error.what());
            }
            if (!failures[index].empty())
                unloadable[flow.name] = failures[index];
        }
    }
}

bool LoadedConfig::printsResults() const
{
    const auto prints = [](const Description &one) { return one.postprocess.sendsTo("-"); };
    return std::ranges::any_of(preflight.traits, prints, &ModelTraits::settings) ||
           std::ranges::any_of(config.inputs, prints,
                               [](const InputConfig &input) { return input.stream.describe(); });
}

} // namespace nnpipe::app
