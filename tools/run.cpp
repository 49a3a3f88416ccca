/* nnpipe run. */

#include "app/plan/descriptors.h"
#include "app/runtime/application.h"
#include "app/runtime/signals.h"
#include "app/web/server.h"
#include "base/text.h"
#include "tools/subcommands.h"

namespace nnpipe {

namespace {

using app::Level;

void printLine(const app::Plan &plan, app::Console &console)
{
    for (const app::SourcePlan &source : plan.sources) {
        if (source.config.kind == app::SourceKind::PictureSet)
            throw Error(
                ErrorKind::Settings,
                "{}: gst-launch-1.0 has no element that reads a folder or list of pictures. "
                "To print a line, name one picture, or numbered ones as in 'in/%04d.jpg'.",
                source.config.source.origin());
    }
    for (const app::SinkPlan &sink : plan.sinks) {
        if (sink.config.kind == app::SinkKind::Rtsp)
            throw Error(ErrorKind::Settings,
                        "{}: gst-launch-1.0 has no element that serves RTSP. To print a line, name "
                        "another sink.",
                        sink.config.sink.origin());
    }
    std::vector<std::string> variables;
    console.print(app::launchLine(plan, variables) + "\n");
    if (!variables.empty())
        console.say(Level::Warning,
                    fmt::format("Passwords are not printed. Set {} before running the line.",
                                join(variables)));
}

/* A reader may take its time, as a pager does, unless the app has been told to stop. */
void awaitReaders(const app::Console &console, const app::Control &control)
{
    using namespace std::chrono_literals;
    const app::Clock::time_point began = app::Clock::now();
    console.flush(app::kNever, control.token());
    if (const std::optional<app::Clock::time_point> stop = control.stopTime())
        console.flush(
            std::min(std::max(began, *stop) + 2s, *stop + app::Signals::kLongestStop - 200ms));
}

bool play(app::LoadedConfig loadedConfig, const RunOptions &options, app::Console &console,
          app::Control &control, app::Signals &signals, app::StatusStore *store,
          app::RequestQueue *requests)
{
    std::vector<std::string> variables;
    console.say(Level::Debug, app::launchLine(loadedConfig.plan(), variables));
    app::Application application(
        {.shard = options.shard,
         .style = {.table = console.isTerminal() && !options.noCurses, .verbose = options.verbose},
         .writesGraphs = options.dumpDot,
         .resetsCounts = options.resetCounts,
         .requests = requests},
        console, control, store);
    bool done = application.run(std::move(loadedConfig));

    console.report(application.collector().summary());
    if (options.json)
        console.print(dumpJson(application.collector().summaryAsJson(), -1) + "\n");
    awaitReaders(console, control);
    done = done && (!options.json || console.hasPrintedAll());
    /* All is written by now. Only the inputs and the models are left to close. */
    signals.exitAfter(std::chrono::milliseconds(700), done ? 0 : 1);
    return done;
}

} // namespace

bool runApp(const RunOptions &options)
{
    app::MainLoop loop;
    app::Control control(loop);
    app::Signals signals(control);
    app::raiseDescriptorLimit();
    /* It starts first, so that probes are answered while the models load. */
    app::StatusStore store(options.shard);
    app::RequestQueue requests(loop);
    std::optional<app::Server> server;
    if (options.http && !options.printPipeline)
        server.emplace(*options.http, options.httpTokenFile, store, requests);
    const bool takesWrites = server && server->takesWrites();

    app::LoadedConfig loadedConfig(options.config, options.shard, app::Purpose::Running,
                                   control.token());
    if (control.token().stop_requested())
        return true;
    app::Console console(
        static_cast<Level>(options.logLevel.value_or(loadedConfig.config.logLevel.value_or(2))),
        options.json || loadedConfig.printsResults());
    console.sayAll(loadedConfig.diagnostics);
    if (loadedConfig.diagnostics.errors() > 0)
        return false;
    if (server)
        console.report(fmt::format("The page is at {}\n", server->url()));

    try {
        if (loadedConfig.config.flows.empty() && options.shard.count == 1 && !takesWrites)
            throw Error(
                ErrorKind::Settings,
                "{}: there are no inputs. Add one, as in 'inputs: {{cam: /dev/video0}}', or "
                "give --http and a token, so that the page and the API can.",
                options.config);
        if (!options.printPipeline)
            return play(std::move(loadedConfig), options, console, control, signals,
                        server ? &store : nullptr, takesWrites ? &requests : nullptr);
        printLine(loadedConfig.plan(), console);
        return true;
    } catch (const Error &error) {
        console.say(Level::Error, error.what());
        return false;
    }
}

} // namespace nnpipe
