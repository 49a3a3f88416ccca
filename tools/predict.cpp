/* nnpipe predict. It writes an app config for its sources, and runs that. */

#include "app/config/paths.h"
#include "app/plan/descriptors.h"
#include "app/runtime/application.h"
#include "app/runtime/signals.h"
#include "app/validation/source_check.h"
#include "base/text.h"
#include "config/destinations.h"
#include "publish/line_writer.h"
#include "tools/predict/config_text.h"
#include "tools/predict/findings.h"

namespace nnpipe {

namespace predict {
namespace {

using app::Level;

/* It stands where an error would name the config. */
constexpr const char *kConfigName = "predict";

bool isLive(const Job &job)
{
    return job.kind == Job::Kind::Live;
}

bool namesResultsFile(const std::string &results)
{
    return !results.empty() && !namesStandardOutput(results) && results != "none" &&
           !BrokerAddress::isMeant(results);
}

void makeFolderFor(const std::string &file)
{
    std::error_code failed;
    std::filesystem::create_directories(Path(file).parent_path(), failed);
}

class Predictor
{
public:
    Predictor(const PredictOptions &options, app::Console &console, app::Control &control)
        : options_(options), console_(console), control_(control)
    {
    }

    /* Files take turns, so that any number of them fits in memory. Cameras cannot wait. */
    bool run(const std::vector<Job> &jobs)
    {
        const bool together = std::ranges::any_of(jobs, isLive) || jobs[0].output == "window";
        const size_t step = together ? jobs.size() : 1;
        size_t failed = 0;
        size_t next = 0;
        for (; next < jobs.size() && !hopeless_ && !control_.stopTime(); next += step) {
            if (step < jobs.size())
                console_.report(
                    fmt::format("Source {} of {}: {}\n", next + 1, jobs.size(), jobs[next].name));
            failed += runTogether(std::span(jobs).subspan(next, step)) ? 0 : 1;
        }
        if (hopeless_)
            return false;

        summarise(jobs);
        if (failed > 0 && jobs.size() > step && !control_.stopTime())
            console_.say(Level::Error, fmt::format("{} of the {} sources failed, as is said above.",
                                                   failed, jobs.size()));
        return failed == 0 && next == jobs.size();
    }

private:
    bool runTogether(std::span<const Job> jobs)
    {
        for (const Job &job : jobs)
            makeFolderFor(job.output.ends_with('/') ? "" : job.output);
        makeFolderFor(namesResultsFile(options_.results) ? options_.results : "");
        app::LoadedConfig config(kConfigName, {}, app::Purpose::Running, control_.token(), nullptr,
                                 configTextOf(options_, jobs));
        if (control_.stopTime() || !isUsable(config))
            return false;
        const std::vector<app::SourcePlan> sources = config.plan().sources;
        if (!canReachLive(sources))
            return false;
        model_ = config.preflight.traits[0];
        /* An address with the name of a file may have turned out to be a camera's. */
        const bool endless = std::ranges::any_of(sources, &app::SourcePlan::endless) &&
                             (jobs.size() > 1 || jobs[0].kind != Job::Kind::PictureUrl);
        if (!results_ && namesResultsFile(options_.results) && !endless)
            beginResults();
        if (endless)
            console_.report("Stop with Ctrl-C.\n");

        const bool keepsCounts = std::ranges::any_of(options_.settings, [](const std::string &one) {
            return one.starts_with("counts-file=");
        });
        app::Application application(
            {.style = {.table = console_.isTerminal(), .brief = true},
             .resetsCounts = !keepsCounts,
             .onResults = [this](const FrameResults &results) { findings_.add(results); }},
            console_, control_, nullptr);
        const uint64_t before = findings_.frames();
        std::vector<std::string> outputs;
        for (const Job &job : jobs) {
            /* A camera's recording keeps an earlier one, and the app says where it goes on. */
            const bool movesOn = endless && app::namesRecording(job.output) && isFile(job.output);
            if (!job.output.empty() && job.output != "window" && !movesOn)
                outputs.push_back(job.output);
        }
        const bool done = application.run(std::move(config));
        if (findings_.frames() > before)
            std::ranges::move(outputs, std::back_inserter(written_));
        return done && (endless || !control_.stopTime());
    }

    /* Only a fault of the source itself leaves hope for the next one. */
    bool isUsable(const app::LoadedConfig &config)
    {
        for (const app::Diagnostics::Diagnostic &problem : config.diagnostics.sorted()) {
            console_.sayOnce(problem.isError ? Level::Error : Level::Warning, problem.text);
            const auto isAbout = [&](const app::InputConfig &input) {
                return input.source && problem.text.starts_with(input.source.origin());
            };
            hopeless_ |= problem.isError && std::ranges::none_of(config.config.inputs, isAbout);
        }
        return config.diagnostics.errors() == 0;
    }

    /* The app would wait for a camera that is not there, but here it is likely to be a mistake. */
    bool canReachLive(const std::vector<app::SourcePlan> &sources)
    {
        try {
            for (const app::SourcePlan &source : sources) {
                if (source.live)
                    app::tryFirstFrame(source.config, source.elements, control_.token());
            }
            return true;
        } catch (const Error &error) {
            console_.say(Level::Error, error.what());
            return false;
        }
    }

    /* It is emptied once, and not by each job. */
    void beginResults()
    {
        results_.emplace(resolvePath(options_.results, {}), MessageCallback());
        results_->begin(LineWriter::Mode::Afresh);
    }

    void summarise(const std::vector<Job> &jobs)
    {
        if (findings_.frames() == 0)
            return;
        const auto isPictures = [](const Job &job) {
            return job.kind == Job::Kind::Pictures || job.kind == Job::Kind::PictureUrl;
        };
        std::string text =
            findings_.summary(std::ranges::all_of(jobs, isPictures) ? "picture" : "frame",
                              std::chrono::duration<double>(app::Clock::now() - began_).count());
        if (written_.size() > 1)
            written_ = {Path(written_.back()).parent_path() / ""};
        if (!written_.empty())
            text += fmt::format("The annotated output is in {}\n", written_[0]);
        if (namesResultsFile(options_.results) && isFile(options_.results))
            text += fmt::format("The results are in {}\n", options_.results);
        if (!model_.labels && (model_.detector || findings_.lacksLabels()))
            text += "The model has no names for its classes. Give them with --set labels=FILE, "
                    "which has one on each line, or as --set labels=cat,dog. For a detector of "
                    "COCO's 80 classes, add --set labels=coco80.\n";
        console_.report(text);
    }

    const PredictOptions &options_;
    app::Console &console_;
    app::Control &control_;
    const app::Clock::time_point began_ = app::Clock::now();
    /* It keeps the model loaded from one job to the next. */
    app::ModelTraits model_;
    std::optional<LineWriter> results_;
    Findings findings_;
    std::vector<std::string> written_;
    /* Every job would fail in the same way. */
    bool hopeless_ = false;
};

} // namespace
} // namespace predict

bool runPredict(const PredictOptions &given)
{
    app::MainLoop loop;
    app::Control control(loop);
    const app::Signals signals(control);
    app::raiseDescriptorLimit();

    const auto printsResults = [](std::string_view setting) {
        constexpr std::string_view kKey = "results=";
        return setting.starts_with(kKey) && namesStandardOutput(setting.substr(kKey.size()));
    };
    app::Console console(app::Level::Info, given.printConfig ||
                                               namesStandardOutput(given.results) ||
                                               std::ranges::any_of(given.settings, printsResults));
    try {
        const PredictOptions options = predict::withUsualSettings(given);
        const std::vector<predict::Job> jobs = predict::planJobs(
            options, [&](const std::string &text) { console.say(app::Level::Warning, text); },
            control.token());
        if (!options.printConfig)
            return predict::Predictor(options, console, control).run(jobs);
        console.print(predict::configTextOf(options, jobs));
        return true;
    } catch (const Error &error) {
        console.say(app::Level::Error, error.what());
        return false;
    }
}

} // namespace nnpipe
