#include "app/preflight.h"

#include <algorithm>
#include <map>
#include <set>

#include <unistd.h>

#include "app/machine.h"
#include "app/model_loader.h"
#include "app/paths.h"
#include "app/pipeline.h"
#include "app/source_trial.h"
#include "app/stream_check.h"
#include "core/broker_address.h"
#include "core/text.h"
#include "core/url.h"
#include "decode/recognition.h"
#include "elements.h"

namespace nnpipe::app {

namespace {

class Examiner
{
public:
    Examiner(const AppConfig &config, Purpose purpose, Problems &problems, std::stop_token stop,
             const AppConfig *running)
        : config_(config), running_(running), purpose_(purpose), problems_(problems),
          stop_(std::move(stop))
    {
    }

    Preflight run()
    {
        const bool understood = problems_.errors() == 0;
        for (const InputConfig &input : config_.inputs) {
            if (input.source)
                examineInput(input);
        }
        found_.traits.resize(config_.models.size());
        for (size_t i = 0; i < config_.models.size() && !stop_.stop_requested(); i++)
            examineModel(config_.models[i], found_.traits[i]);

        /* By now, all that is read is known. */
        noteRead(config_.file, "the config");
        for (const OutputConfig &output : config_.outputs) {
            if (output.kind == SinkKind::Recording || output.kind == SinkKind::Pictures)
                problems_.attempt([&] { examinePlace(output.sink, false); });
            if (output.sink)
                problems_.attempt(
                    [&] { tryToMake(sinkChain(output, found_.machine, warn_), false); },
                    output.sink.origin());
        }
        for (const InputConfig &input : config_.inputs)
            problems_.attempt(
                [&] { examinePlace(input.stream.describe().postprocess.results, true); });
        for (size_t i = 0; i < config_.models.size(); i++)
            problems_.attempt(
                [&] { examinePlace(found_.traits[i].settings.postprocess.results, true); },
                config_.models[i].path.origin());
        for (const InputConfig &input : config_.inputs)
            problems_.attempt(
                [&] { examinePlace(input.stream.describe().postprocess.countsFile, false); });
        for (const ModelTraits &traits : found_.traits)
            problems_.attempt([&] { examinePlace(traits.settings.postprocess.countsFile, false); });
        for (const FlowConfig &flow : config_.flows)
            examineFlow(flow);
        if (understood && !stop_.stop_requested())
            examineStreams(config_, found_.traits, found_.machine, purpose_, problems_);
        return std::move(found_);
    }

private:
    /* At the start, a file that cannot be played fails only its own flows. */
    void examineInput(const InputConfig &input)
    {
        using enum SourceKind;
        const bool isRunning =
            running_ && std::ranges::any_of(running_->inputs, [&](const InputConfig &other) {
                return other.name == input.name && *other.source == *input.source;
            });
        problems_.setLenient(isRunning);
        const bool found = problems_.attempt([&] { examineFile(input); }, input.source.origin());
        problems_.setLenient(false);

        const bool isLocal = input.kind == Video || input.kind == Elementary ||
                             input.kind == Image || input.kind == Sequence;
        const bool tries = running_ ? !isRunning && (isLocal || input.kind == HttpFile)
                                    : isLocal && purpose_ == Purpose::Checking;
        problems_.attempt(
            [&] {
                const Chain chain = sourceChain(input, found_.machine, warn_);
                tryToMake(chain, true);
                if (found && tries)
                    tryFirstFrame(input, chain, stop_);
            },
            input.source.origin());
    }

    /* Whether the running config writes there. If it cannot just now, its flow is being retried. */
    bool isWrittenAlready(const std::string &file) const
    {
        const auto namesIt = [&](const Choice &choice) { return choice.value.text == file; };
        return running_ &&
               (std::ranges::any_of(running_->outputs,
                                    [&](const OutputConfig &one) { return *one.sink == file; }) ||
                std::ranges::any_of(running_->inputs,
                                    [&](const InputConfig &one) {
                                        return std::ranges::any_of(one.stream.choices, namesIt);
                                    }) ||
                std::ranges::any_of(running_->models, [&](const ModelConfig &one) {
                    return std::ranges::any_of(one.choices, namesIt);
                }));
    }

    void examineFile(const InputConfig &input)
    {
        using enum SourceKind;
        if (input.kind == Camera && purpose_ == Purpose::Checking &&
            access(input.source->c_str(), R_OK | W_OK) != 0)
            throw Error(Fault::NotFound, "cannot open {}: {}. 'nnpipe doctor' lists the cameras.",
                        *input.source, errorText(errno));
        if ((input.kind == Video || input.kind == Image) &&
            (isDirectory(*input.source) ||
             (mentions(*input.source, {"*"}) && !isFile(*input.source))))
            throw Error(
                Fault::NotFound,
                "{} is not one file. For numbered pictures, write such as 'folder/%04d.jpg'.",
                *input.source);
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
        users_.emplace(identityOf(file), User{origin, false});
    }

    /* Several flows may share a file of results, but nothing else. */
    void examinePlace(const Setting<std::string> &file, bool shared)
    {
        if (!file || file->empty() || *file == "-" || *file == "auto" ||
            BrokerAddress::isMeant(*file))
            return;
        const Path folder = Path(*file).has_parent_path() ? Path(*file).parent_path() : ".";
        const bool exists = access(file->c_str(), F_OK) == 0;
        const bool isNew = !isWrittenAlready(*file);
        if (isNew && !isDirectory(folder))
            throw Error(Fault::Output,
                        "{}: the folder {} does not exist. Make it, or name a file in another.",
                        file.origin(), folder.string());
        if (isNew &&
            (isDirectory(*file) || access(exists ? file->c_str() : folder.c_str(), W_OK) != 0))
            throw Error(Fault::Output,
                        "{}: {} cannot be written. Name a file in a writable folder.",
                        file.origin(), *file);

        /* A numbered name can be spelt in many ways, so it stands for the files that it makes. */
        std::set<Path> made = {identityOf(NumberedName::of(*file).at(0))};
        for (const InputConfig &input : config_.inputs)
            made.insert(identityOf(NumberedName::of(*file).at(input.index)));
        for (const Path &path : made) {
            const auto [user, isFirst] = users_.emplace(path, User{file.origin(), shared});
            if (!isFirst && !(shared && user->second.shared))
                throw Error(Fault::Output, "{}: this would overwrite the file of {}. Name another.",
                            file.origin(), user->second.origin);
        }
    }

    /* Elements open nothing until they are started. */
    static void tryToMake(const Chain &chain, bool isSource)
    {
        Console silent(Level::Error, false);
        Pipeline pipeline("trial", silent);
        GstElement *last = pipeline.append(chain, nullptr);
        if (isSource)
            pipeline.deliver(last, {});
        else if (!GST_OBJECT_FLAG_IS_SET(last, GST_ELEMENT_FLAG_SINK))
            throw Error(Fault::Settings,
                        "this does not end in a sink. Name one, such as fakesink.");
    }

    void examineModel(const ModelConfig &config, ModelTraits &traits)
    {
        if (config.missingLabels)
            problems_.warning(
                fmt::format("{}: there is no file {}, so this is ignored. Check the path.",
                            config.missingLabels->origin, config.missingLabels->text));
        if (!config.path)
            return;
        Description given{{{*config.path}, config.path.origin()}};
        problems_.attempt([&] { given = config.describe(false); });
        problems_.attempt([&] { findAndLoad(config, given, traits); }, config.path.origin());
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
            problems_.warning(fmt::format("{}: the remote model {} was not looked at, since this "
                                          "connects to no host. 'nnpipe inspect' does.",
                                          config.path.origin(), source.file.string()));
            return;
        }
        const Notify warn = [&](const std::string &text) {
            if (purpose_ == Purpose::Checking)
                problems_.warning(problems_.placed(config.path.origin(), text));
        };
        loadModel(std::move(source), given, traits, warn, stop_);
        modelChain(config, traits, {}, {});
    }

    void examineFlow(const FlowConfig &flow)
    {
        std::vector<std::shared_ptr<const Labels>> earlier;
        for (const size_t model : flow.models) {
            const ModelTraits &traits = found_.traits[model];
            const Setting<ClassFilter> &regions = traits.settings.preprocess.regions;
            if (const std::string doubt = regions->doubtAbout(earlier);
                !earlier.empty() && !doubt.empty())
                problems_.warning(fmt::format("{}: {}", regions.origin(), doubt));
            earlier.push_back(traits.labels);
        }
        if (flow.models.empty() || !found_.traits[flow.models[0]].settings.preprocess.regions)
            return;
        const std::string &name = config_.models[flow.models[0]].name;
        problems_.error(
            fmt::format("{}: the model '{}' runs on regions, but no detector comes before it. "
                        "Write the flow as [input, [detector, {}], output].",
                        flow.place, name, name));
    }

    struct User {
        std::string origin;
        bool shared;
    };

    const AppConfig &config_;
    const AppConfig *const running_;
    const Purpose purpose_;
    Problems &problems_;
    const std::stop_token stop_;
    const Notify warn_ = [this](const std::string &text) { problems_.warning(text); };
    Preflight found_{thisMachine()};
    /* Who reads or writes each file. */
    std::map<Path, User> users_;
};

} // namespace

Preflight examine(const AppConfig &config, Purpose purpose, Problems &problems,
                  const std::stop_token &stop, const AppConfig *running)
{
    return Examiner(config, purpose, problems, stop, running).run();
}

void examineSyntax(const AppConfig &config, Problems &problems)
{
    for (const ModelConfig &model : config.models) {
        Description named;
        for (const Choice &choice : model.choices) {
            if (choice.key == findKey("decoder") || choice.key == findKey("task"))
                choice.key->assign(named, choice.value);
        }
        problems.attempt([&] { namedFamily(named.postprocess); });
    }
}

} // namespace nnpipe::app
