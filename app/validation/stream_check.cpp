#include "app/validation/stream_check.h"

#include <algorithm>
#include <map>
#include <set>

#include <unistd.h>

#include "app/events/chat_client.h"
#include "base/text.h"
#include "config/sidecar.h"
#include "config/zone_check.h"
#include "core/events.h"
#include "core/user_code.h"
#include "gst/elements.h"
#include "privacy/blur_check.h"
#include "publish/broker_loader.h"
#include "publish/credentials.h"
#include "results/gallery.h"

namespace nnpipe::app {

namespace {

/* A fault of one of these is the running flows' to report, and prevents no change. */
std::set<Path> foldersInUse(const AppConfig *running)
{
    std::set<Path> folders;
    for (size_t i = 0; running && i < running->inputs.size(); i++) {
        const StreamConfig &stream = running->inputs[i].stream;
        if (stream.save)
            folders.insert(*stream.save->folder);
        if (stream.record)
            folders.insert(*stream.record->folder);
        const PostprocessSettings settings = stream.describe().postprocess;
        if (std::ranges::any_of(routesOf(settings), &Route::needsSpool))
            folders.insert(settings.spool.valueOr(installation().spool));
    }
    return folders;
}

/* It need not exist yet, as long as it can be made. */
void validateFolder(const Path &folder, const std::string &origin, const char *key,
                    const std::set<Path> &inUse)
{
    if (inUse.contains(folder))
        return;
    Path nearest = std::filesystem::absolute(folder);
    while (access(nearest.c_str(), F_OK) != 0 && nearest.has_relative_path())
        nearest = nearest.parent_path();
    if (!isDirectory(nearest) || access(nearest.c_str(), W_OK) != 0)
        throw Error(ErrorKind::Output,
                    "{}: nothing can be written in {}. Set '{}' to a folder that is writable.",
                    origin, folder.string(), key);
}

void validateBrokers(const PostprocessSettings &settings, const std::set<Path> &inUse)
{
    const Installation installed = installation();
    for (const Route &route : routesOf(settings)) {
        if (!route.broker)
            continue;
        loadBrokerModule(route.broker->protocol, installed);
        readCredentials(route.credentials, *route.broker);
        if (route.needsSpool)
            validateFolder(settings.spool.valueOr(installed.spool),
                           settings.spool ? settings.spool.origin() : settings.results.origin(),
                           "spool", inUse);
    }
}

/* The model's would win in silence. */
void validateRivals(const Description &ofModel, const Description &ofInput)
{
    for (const char *name : {"zones", "lines", "ignore", "limits", "ground", "blur", "script"}) {
        const Setting<std::string> first = findKey(name)->show(ofModel);
        const Setting<std::string> second = findKey(name)->show(ofInput);
        if (first && second)
            throw Error(ErrorKind::Settings,
                        "{}: this sets the same thing as {}. Keep one of the two.", second.origin(),
                        first.origin());
    }
}

/* The output of a model that is no detector may be a picture. */
void validateDumps(const FlowConfig &flow, const Setting<ClassFilter> &blur, bool onlyDetectors)
{
    const bool inputs = flow.debug.mask & DebugConfig::Inputs;
    if (inputs || ((flow.debug.mask & DebugConfig::Outputs) && !onlyDetectors))
        throw Error(ErrorKind::Settings,
                    "{}: 'debug' would write this flow's {} tensors, which can show what {} is to "
                    "hide. Set enable_mask to {}.",
                    flow.place, inputs ? "input" : "output", blur.origin(),
                    onlyDetectors ? "2, 4 or 6" : "4");
}

class StreamValidator
{
public:
    StreamValidator(const AppConfig &config, const std::vector<ModelTraits> &traits,
                    Purpose purpose, Diagnostics &diagnostics, const AppConfig *running)
        : config_(config), traits_(traits), purpose_(purpose), diagnostics_(diagnostics),
          foldersInUse_(foldersInUse(running))
    {
    }

    void validateFlow(const FlowConfig &flow)
    {
        const StreamConfig stream = streamOf(config_, flow, traits_);
        const Description ofInput = stream.describe();
        const auto detects = [&](size_t model) { return traits_[model].detector; };
        const auto mayDetect = [&](size_t model) {
            return detects(model) || ofInput.postprocess.hasScript() ||
                   traits_[model].settings.postprocess.hasScript();
        };
        if (ofInput.postprocess.blurs() && std::ranges::none_of(flow.models, mayDetect))
            throw Error(ErrorKind::Settings,
                        "{}: the flow '{}' has no detector, so it would show what {} is to hide. "
                        "Give it one.",
                        flow.place, flow.name, ofInput.postprocess.blur.origin());

        UpstreamModels upstream;
        std::vector<Detector> detectors;
        std::vector<std::shared_ptr<const CodeFile>> code;
        ClassFilter hidden;
        bool counts = false;
        for (const size_t &model : flow.models) {
            const ModelTraits &traits = traits_[model];
            const bool last = &model == &flow.models.back();
            const Description given =
                settingsForStage(stream, flow, &model - flow.models.data(), traits_).describe();
            validateRivals(traits.settings, given);
            const PostprocessSettings settings = layered(traits.settings, given).postprocess;
            diagnostics_.attempt([&] { validateBrokers(settings, foldersInUse_); },
                                 settings.results.origin());
            notePlaces(settings, flow.input);
            validateFiles(settings, flow.input, code);
            counts |= settings.givesEvents();
            if (last && counts)
                validateAsking(flow, settings);
            if (settings.blurs()) {
                blurs_.emplace(flow.input, settings.blur);
                std::ranges::copy(settings.blur->names, std::back_inserter(hidden.names));
            }

            if (traits.detector && !traits.settings.preprocess.regions)
                upstream.detectors.push_back({traits.labels, settings.classes});
            upstream.labelSets.push_back(traits.labels);
            upstream.detects |= traits.detector || settings.hasScript();
            /* Of a model that has not been loaded, nothing is known. */
            upstream.external |= !traits.loaded;
            if (const Setting<ClassFilter> &regions = traits.settings.preprocess.regions;
                traits.detector && traits.classes)
                detectors.push_back(
                    {*traits.classes, regions ? std::optional(*regions) : std::nullopt});
            if (settings.blurs() && !upstream.external)
                validateBlur(settings.blur, detectors, code);
            if (settings.blurs())
                validateDumps(flow, settings.blur, std::ranges::all_of(flow.models, detects));
            if (const Setting<Rect> &area = traits.settings.preprocess.area;
                area && !area.isFromSidecar() && (settings.blurs() || ofInput.postprocess.blurs()))
                diagnostics_.warning(
                    fmt::format("{}: what this model would find outside its area is "
                                "not blurred.",
                                area.origin()));
            UpstreamModels forZones = upstream;
            forZones.external |= !code.empty();
            validateZones(settings, forZones, [&](const std::string &text) {
                if (purpose_ == Purpose::Checking)
                    diagnostics_.warning(text);
            });
        }
        if (counts)
            counters_.emplace(flow.input, std::pair(&flow, hidden));
    }

    /* After all flows. */
    void validateInput(size_t index, const HostCapabilities &host)
    {
        const InputConfig &input = config_.inputs[index];
        const PostprocessSettings own = input.stream.describe().postprocess;
        if (own.counts() && !counting_.contains(index))
            throw Error(ErrorKind::Settings,
                        "{}: no flow of the input '{}' has a detector, so nothing would be "
                        "counted. Add one.",
                        own.zones ? own.zones.origin() : own.lines.origin(), input.name);
        if (own.hasScript() && !scripted_.contains(index))
            throw Error(ErrorKind::Settings,
                        "{}: no flow of the input '{}' has a model, so the script would not run. "
                        "Add one.",
                        own.script.origin(), input.name);
        const std::optional<AskConfig> &ask = input.stream.ask;
        for (auto [one, end] = counters_.equal_range(index);
             one != end && (input.stream.save || ask); ++one)
            validateSaver(*one->second.first, one->second.second);
        if (ask && counters_.empty())
            diagnostics_.warning(fmt::format("{}: nothing is asked, since there are no events. Add "
                                             "zones, lines or a script to an input.",
                                             ask->url.origin()));
        if (const std::optional<RecordConfig> &record = input.stream.record)
            validateFolder(*record->folder, record->folder.origin(), "folder", foldersInUse_);
        if (!input.stream.save)
            return;
        const SaveConfig &save = *input.stream.save;
        validateFolder(*save.folder, save.folder.origin(), "folder", foldersInUse_);
        if (save.annotatesClips())
            clipEncoder(save, host, [&](const std::string &text) { diagnostics_.warning(text); });
        if (counting_.empty() && scripted_.empty())
            diagnostics_.warning(fmt::format("{}: nothing is saved, since there are no zones or "
                                             "lines. Add some to an input.",
                                             save.folder.origin()));
    }

    /* A filter may be for all inputs, and so name another shard's zones. It is only a warning. */
    void validateFilter(const EventFilter &filter) const
    {
        std::vector<std::string> known = {kEventTypeNames.begin(), kEventTypeNames.end()};
        known.insert(known.end(), places_.begin(), places_.end());
        for (const std::string &name : filter.names) {
            const auto mayRaise = [&](const auto &code) { return code.second->mentions(name); };
            if (name != "all" && std::ranges::none_of(loadedCode_, mayRaise) &&
                std::ranges::count(known, name) == 0 &&
                std::ranges::count(kEventTypeNames, toLower(name)) == 0)
                diagnostics_.warning(fmt::format("{}: '{}' is no kind of event, zone or line. {}",
                                                 filter.origin, name, suggestChoices(name, known)));
        }
    }

private:
    /* Code is loaded on trial, so that a reload with a broken file changes nothing. */
    void validateFiles(const PostprocessSettings &settings, size_t input,
                       std::vector<std::shared_ptr<const CodeFile>> &code)
    {
        if (!settings.gallery->empty())
            Gallery::list(settings.gallery);
        const auto load = [&](const Setting<std::string> &path, auto open) {
            if (!loadedCode_.contains(*path)) {
                const CodeLaunch launch = {CodeFile::read(*path, path.origin()), *settings.python,
                                           std::nullopt, installation(),
                                           std::make_shared<CodeContext>()};
                auto file = (UserCodeModule::load(launch).*open)(launch)->file();
                loadedCode_[*path] = std::move(file);
            }
            code.push_back(loadedCode_.at(*path));
        };
        if (namesCodeFile(*settings.decoder))
            load(settings.decoder, &UserCodeModule::openDecoder);
        if (!settings.hasScript())
            return;
        scripted_.insert(input);
        load(settings.script, &UserCodeModule::openScript);
    }

    void validateAsking(const FlowConfig &flow, const PostprocessSettings &last) const
    {
        const std::optional<AskConfig> &ask = config_.inputs[flow.input].stream.ask;
        if (!ask)
            return;
        readApiKey(ask->keyFile);
        if (last.results->empty())
            throw Error(ErrorKind::Settings,
                        "{}: the answers for the flow '{}' would go nowhere. Set 'results' at the "
                        "top or in its input.",
                        ask->url.origin(), flow.name);
    }

    void validateSaver(const FlowConfig &flow, const ClassFilter &hidden) const
    {
        const auto isHidden = [&](const std::string &name) {
            return hidden.matches(parseInteger(name, 0, INT_MAX).value_or(-1), name);
        };
        for (auto [one, end] = blurs_.equal_range(flow.input); one != end; ++one) {
            if (!std::ranges::all_of(one->second->names, isHidden))
                throw Error(ErrorKind::Settings,
                            "{}: the flow '{}' would save pictures that show what {} is to hide. "
                            "Move 'blur' into the input, or have this flow blur the same classes.",
                            flow.place, flow.name, one->second.origin());
        }
    }

    void notePlaces(const PostprocessSettings &settings, size_t input)
    {
        for (const std::shared_ptr<const ZoneSpecs> &set : {*settings.zones, *settings.lines}) {
            for (size_t i = 0; set && i < set->list.size(); i++) {
                counting_.insert(input);
                places_.insert(set->list[i].name);
            }
        }
    }

    const AppConfig &config_;
    const std::vector<ModelTraits> &traits_;
    const Purpose purpose_;
    Diagnostics &diagnostics_;
    const std::set<Path> foldersInUse_;
    /* The inputs for which something is counted, and the names of all zones and lines. */
    std::set<size_t> counting_;
    std::set<std::string> places_;
    /* The inputs that have a script. */
    std::set<size_t> scripted_;
    std::map<std::string, std::shared_ptr<const CodeFile>> loadedCode_;
    /* By input: each `blur` in its flows, and each flow that counts, with what that one hides. */
    std::multimap<size_t, Setting<ClassFilter>> blurs_;
    std::multimap<size_t, std::pair<const FlowConfig *, ClassFilter>> counters_;
};

} // namespace

void validateStreams(const AppConfig &config, const std::vector<ModelTraits> &traits,
                     const HostCapabilities &host, Purpose purpose, Diagnostics &diagnostics,
                     const AppConfig *running)
{
    StreamValidator validator(config, traits, purpose, diagnostics, running);
    bool clean = true;
    for (const FlowConfig &flow : config.flows)
        clean &= diagnostics.attempt([&] { validator.validateFlow(flow); }, flow.place);
    for (size_t i = 0; i < config.inputs.size() && clean; i++) {
        diagnostics.attempt([&] { validator.validateInput(i, host); });
        if (const std::optional<SaveConfig> &save = config.inputs[i].stream.save) {
            validator.validateFilter(save->snapshots);
            validator.validateFilter(save->clips);
        }
        if (const std::optional<AskConfig> &ask = config.inputs[i].stream.ask)
            validator.validateFilter(ask->events);
    }
}

} // namespace nnpipe::app
