#include "app/validation/preflight.h"

#include <algorithm>
#include <map>
#include <set>

#include <unistd.h>

#include "app/config/paths.h"
#include "app/config/picture_set.h"
#include "app/rtsp/rtsp_stream.h"
#include "app/runtime/recording.h"
#include "app/runtime/source_setup.h"
#include "app/validation/host_capabilities.h"
#include "app/validation/model_preload.h"
#include "app/validation/source_check.h"
#include "app/validation/stream_check.h"
#include "base/broker_address.h"
#include "base/text.h"
#include "base/url.h"
#include "decode/recognise/recognition.h"
#include "gst/elements.h"

namespace nnpipe::app {

namespace {

class ConfigValidator
{
public:
    ConfigValidator(const AppConfig &config, Purpose purpose, Diagnostics &diagnostics,
                    std::stop_token stop, const AppConfig *running)
        : config_(config), running_(running), purpose_(purpose), diagnostics_(diagnostics),
          stop_(std::move(stop))
    {
    }

    Preflight run()
    {
        const bool understood = diagnostics_.errors() == 0;
        for (const InputConfig &input : config_.inputs) {
            if (input.source)
                validateInput(input);
        }
        found_.traits.resize(config_.models.size());
        for (size_t i = 0; i < config_.models.size() && !stop_.stop_requested(); i++)
            validateModel(config_.models[i], found_.traits[i]);

        /* By now, all that is read is known. */
        noteRead(config_.file, "the config");
        for (const OutputConfig &output : config_.outputs) {
            if (output.kind == SinkKind::Recording || output.kind == SinkKind::Pictures)
                diagnostics_.attempt([&] { validatePlace(output.sink, false); });
            if (output.sink)
                diagnostics_.attempt([&] { tryToMakeSink(output); }, output.sink.origin());
        }
        for (const InputConfig &input : config_.inputs)
            diagnostics_.attempt(
                [&] { validateResults(input.stream.describe().postprocess.results); });
        for (size_t i = 0; i < config_.models.size(); i++)
            diagnostics_.attempt(
                [&] { validateResults(found_.traits[i].settings.postprocess.results); },
                config_.models[i].path.origin());
        for (const InputConfig &input : config_.inputs)
            diagnostics_.attempt(
                [&] { validatePlace(input.stream.describe().postprocess.countsFile, false); });
        for (const ModelTraits &traits : found_.traits)
            diagnostics_.attempt(
                [&] { validatePlace(traits.settings.postprocess.countsFile, false); });
        for (const FlowConfig &flow : config_.flows)
            validateFlow(flow);
        if (understood && !stop_.stop_requested())
            validateStreams(config_, found_.traits, found_.host, purpose_, diagnostics_, running_);
        return std::move(found_);
    }

private:
    struct User {
        std::string origin;
        bool shared;
    };

    /* At the start, a file that cannot be played fails only its own flows. */
    void validateInput(const InputConfig &input)
    {
        using enum SourceKind;
        const bool isRunning =
            running_ && std::ranges::any_of(running_->inputs, [&](const InputConfig &other) {
                return other.name == input.name && *other.source == *input.source;
            });
        diagnostics_.setLenient(isRunning);
        const bool found =
            diagnostics_.attempt([&] { validateFile(input); }, input.source.origin());
        diagnostics_.setLenient(false);

        const bool isLocal = input.kind == Video || input.kind == Elementary || input.isPictures();
        const bool tries = running_ ? !isRunning && (isLocal || input.kind == HttpFile)
                                    : isLocal && purpose_ == Purpose::Checking;
        diagnostics_.attempt(
            [&] {
                const ElementList elements = sourceElements(input, found_.host, warn_);
                tryToMakeSource(elements);
                if (found && tries)
                    tryFirstFrame(input, elements, stop_);
            },
            input.source.origin());
    }

    /* Whether the running config writes there. If it cannot just now, its flow is being retried. */
    bool isWrittenAlready(const std::string &file) const
    {
        const auto namesIt = [&](const PropertyOverride &propertyOverride) {
            if (!propertyOverride.isOneOf({"results"}))
                return propertyOverride.value.text == file;
            Description parsed;
            propertyOverride.key->assign(parsed, propertyOverride.value);
            return parsed.postprocess.sendsTo(file);
        };
        return running_ &&
               (std::ranges::any_of(running_->outputs,
                                    [&](const OutputConfig &one) { return *one.sink == file; }) ||
                std::ranges::any_of(running_->inputs,
                                    [&](const InputConfig &one) {
                                        return std::ranges::any_of(one.stream.overrides, namesIt);
                                    }) ||
                std::ranges::any_of(running_->models, [&](const ModelConfig &one) {
                    return std::ranges::any_of(one.overrides, namesIt);
                }));
    }

    void validateFile(const InputConfig &input)
    {
        using enum SourceKind;
        if (input.kind == Camera && purpose_ == Purpose::Checking &&
            access(input.source->c_str(), R_OK | W_OK) != 0)
            throw Error(ErrorKind::NotFound,
                        "cannot open {}: {}. 'nnpipe doctor' lists the cameras.", *input.source,
                        errorText(errno));
        if (input.kind == PictureSet && input.pictures) {
            if (input.pictures->empty())
                throw Error(ErrorKind::NotFound,
                            "{} has no pictures. Check the path, and give each video an input of "
                            "its own.",
                            *input.source);
            for (const Path &picture : *input.pictures)
                noteRead(picture, input.source.origin());
        }
        if (input.kind == Sequence)
            readStart(NumberedName::of(*input.source).at(input.index), "first picture, by 'index',",
                      1);
        if (input.kind == Video || input.kind == Elementary || input.kind == Image)
            readStart(*input.source, "input file", 1);
        if (input.kind == Video || input.kind == Elementary || input.kind == Image ||
            input.kind == Sequence)
            noteRead(input.kind == Sequence ? NumberedName::of(*input.source).at(input.index)
                                            : *input.source,
                     input.source.origin());
    }

    void noteRead(const Path &file, const std::string &origin)
    {
        users_.emplace(fileKeyOf(file), User{origin, false});
    }

    void validateResults(const Setting<Destinations> &results)
    {
        for (const Destination &one : *results)
            validatePlace({one.place, results.origin()}, true);
    }

    /* Several flows may share a file of results, but nothing else. */
    void validatePlace(const Setting<std::string> &file, bool shared)
    {
        if (!file || file->empty() || *file == "-" || *file == "auto" ||
            BrokerAddress::isMeant(*file))
            return;
        const Path folder = Path(*file).has_parent_path() ? Path(*file).parent_path() : ".";
        const bool exists = access(file->c_str(), F_OK) == 0;
        const bool isNew = !isWrittenAlready(*file);
        if (isNew && !isDirectory(folder))
            throw Error(ErrorKind::Output,
                        "{}: the folder {} does not exist. Make it, or name a file in another.",
                        file.origin(), folder.string());
        if (isNew &&
            (isDirectory(*file) || access(exists ? file->c_str() : folder.c_str(), W_OK) != 0))
            throw Error(ErrorKind::Output,
                        "{}: {} cannot be written. Name a file in a writable folder.",
                        file.origin(), *file);

        /* A numbered name can be spelt in many ways, so it stands for the files that it makes. */
        std::set<Path> made = {identityOf(NumberedName::of(*file).at(0))};
        for (const InputConfig &input : config_.inputs)
            made.insert(identityOf(NumberedName::of(*file).at(input.index)));
        if (const NumberedName name = NumberedName::of(*file); name.digits) {
            for (const int number : numbersInUse(name))
                made.insert(identityOf(name.at(number)));
        }
        for (const Path &path : made)
            noteWritten(path, {file.origin(), shared});
        if (!shared)
            validateNumbers(
                file, NumberedName::of(identityOf(NumberedName::of(*file).at(0)).parent_path() /
                                       Path(*file).filename()));
    }

    /* The later numbers of a%d.jpg are the first ones of a1%d.jpg. */
    void validateNumbers(const Setting<std::string> &file, const NumberedName &name)
    {
        const auto reaches = [](const NumberedName &one, const NumberedName &other) {
            const std::string first = other.at(0);
            const size_t around = one.before.size() + one.after.size();
            if (!one.digits || !other.digits || first.size() <= around)
                return false;
            const auto number =
                parseInteger(first.substr(one.before.size(), first.size() - around), 0, INT_MAX);
            return number && one.at(static_cast<int>(*number)) == first;
        };
        for (const auto &[origin, other] : numbered_) {
            if (origin != file.origin() && (reaches(name, other) || reaches(other, name)))
                throw Error(ErrorKind::Output,
                            "{}: its numbers would overwrite the files of {}. Name another.",
                            file.origin(), origin);
        }
        if (name.digits)
            numbered_.emplace_back(file.origin(), name);
    }

    void validateFolder(const OutputConfig &output, const InputConfig &input)
    {
        Path nearest = std::filesystem::absolute(*output.sink);
        while (access(nearest.c_str(), F_OK) != 0 && errno == ENOENT)
            nearest = nearest.parent_path();
        if (!isDirectory(nearest) || access(nearest.c_str(), W_OK) != 0)
            throw Error(ErrorKind::Output, "{}: {} is no writable folder. Name another.",
                        output.sink.origin(), nearest.string());
        std::map<Path, Path> sources;
        for (const Path &name : relativeNamesOf(*input.pictures)) {
            const Path file = *output.sink / writtenNameOf(name);
            if (const auto [first, isFirst] = sources.emplace(file, name); !isFirst)
                throw Error(ErrorKind::Output,
                            "{}: {} and {} would both be written to {}. Rename one of them.",
                            output.sink.origin(), first->second.string(), name.string(),
                            file.string());
            noteWritten(file, {output.sink.origin(), false});
        }
    }

    void noteWritten(const Path &file, const User &writer)
    {
        const auto [user, isFirst] = users_.emplace(fileKeyOf(file), writer);
        if (!isFirst && !(writer.shared && user->second.shared))
            throw Error(ErrorKind::Output,
                        "{}: this would overwrite the file of {}, which is {}. Name another.",
                        writer.origin, user->second.origin, file.string());
    }

    /* Elements open nothing until they are started. */
    static void tryToMakeSource(const ElementList &elements)
    {
        Console silent(Level::Error, false);
        Pipeline pipeline("trial", silent);
        openSource(pipeline, elements, {});
    }

    void tryToMakeSink(const OutputConfig &output) const
    {
        ElementList elements = sinkElements(output, found_.host, warn_);
        if (output.kind == SinkKind::Rtsp) {
            RtspStream::requireSupport();
            elements.push_back({"fakesink"});
        }
        Console silent(Level::Error, false);
        Pipeline pipeline("trial", silent);
        if (GstElement *last = pipeline.append(elements, nullptr);
            !GST_OBJECT_FLAG_IS_SET(last, GST_ELEMENT_FLAG_SINK))
            throw Error(ErrorKind::Settings,
                        "this does not end in a sink. Name one, such as fakesink.");
    }

    void validateModel(const ModelConfig &config, ModelTraits &traits)
    {
        if (config.missingLabels)
            diagnostics_.warning(
                fmt::format("{}: there is no file {}, so this is ignored. Check the path.",
                            config.missingLabels->origin, config.missingLabels->text));
        if (!config.path)
            return;
        Description given{{{*config.path}, config.path.origin()}};
        diagnostics_.attempt([&] { given = config.describe(false); });
        diagnostics_.attempt([&] { findAndLoad(config, given, traits); }, config.path.origin());
        noteRead(*config.path, config.path.origin());
        if (const auto &labels = traits.settings.postprocess.labels)
            noteRead((*labels)->source, labels.origin());
    }

    void findAndLoad(const ModelConfig &config, const Description &given, ModelTraits &traits)
    {
        traits.settings = given;
        ModelSource source = findModel(*given.model, installation());
        noteRead(source.file, config.path.origin());
        traits = {source.name, true, layered(given, source.description)};
        if (purpose_ == Purpose::Checking && isUrl(source.file.native())) {
            traits.file = source.file;
            traits.description = source.description;
            diagnostics_.warning(
                fmt::format("{}: the remote model {} was not looked at, since this "
                            "connects to no host. 'nnpipe inspect' does.",
                            config.path.origin(), source.file.string()));
            return;
        }
        const MessageCallback warn = [&](const std::string &text) {
            if (purpose_ == Purpose::Checking)
                diagnostics_.warning(diagnostics_.placed(config.path.origin(), text));
        };
        loadModel(std::move(source), given, traits, warn, stop_);
        modelElements(config, traits, {}, {});
    }

    void validateFlow(const FlowConfig &flow)
    {
        if (flow.output && config_.outputs[*flow.output].kind == SinkKind::Folder &&
            flow.input < config_.inputs.size() && config_.inputs[flow.input].pictures)
            diagnostics_.attempt(
                [&] { validateFolder(config_.outputs[*flow.output], config_.inputs[flow.input]); });
        std::vector<std::shared_ptr<const Labels>> earlier;
        for (const size_t model : flow.models) {
            const ModelTraits &traits = found_.traits[model];
            const Setting<ClassFilter> &regions = traits.settings.preprocess.regions;
            if (const std::string doubt = regions->unknownNameWarning(earlier);
                !earlier.empty() && !doubt.empty())
                diagnostics_.warning(fmt::format("{}: {}", regions.origin(), doubt));
            earlier.push_back(traits.labels);
        }
        if (flow.models.empty() || !found_.traits[flow.models[0]].settings.preprocess.regions)
            return;
        const std::string &name = config_.models[flow.models[0]].name;
        diagnostics_.error(
            fmt::format("{}: the model '{}' runs on regions, but no detector comes before it. "
                        "Write the flow as [input, [detector, {}], output].",
                        flow.place, name, name));
    }

    const AppConfig &config_;
    const AppConfig *const running_;
    const Purpose purpose_;
    Diagnostics &diagnostics_;
    const std::stop_token stop_;
    const MessageCallback warn_ = [this](const std::string &text) { diagnostics_.warning(text); };
    Preflight found_{probeHost()};
    /* Who reads or writes each file. */
    std::map<std::string, User> users_;
    /* By origin. */
    std::vector<std::pair<std::string, NumberedName>> numbered_;
};

} // namespace

Preflight validate(const AppConfig &config, Purpose purpose, Diagnostics &diagnostics,
                   const std::stop_token &stop, const AppConfig *running)
{
    return ConfigValidator(config, purpose, diagnostics, stop, running).run();
}

void validateSyntax(const AppConfig &config, Diagnostics &diagnostics)
{
    for (const ModelConfig &model : config.models) {
        Description named;
        for (const PropertyOverride &propertyOverride : model.overrides) {
            if (propertyOverride.key == findKey("decoder") ||
                propertyOverride.key == findKey("task"))
                propertyOverride.key->assign(named, propertyOverride.value);
        }
        diagnostics.attempt([&] { namedFamily(named.postprocess); });
    }
}

} // namespace nnpipe::app
