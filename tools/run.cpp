/* nnpipe run. */

#include <algorithm>

#include "app/application.h"
#include "app/config_file.h"
#include "app/preflight.h"
#include "app/signals.h"
#include "core/text.h"
#include "subcommands.h"

namespace nnpipe {

namespace {

using app::Level;

bool printsResults(const app::AppConfig &config, const app::Preflight &preflight)
{
    return *config.results == "-" ||
           std::ranges::any_of(preflight.traits, [](const app::ModelTraits &model) {
               return *model.settings.postprocess.results == "-";
           });
}

void printLine(const app::Plan &plan, app::Console &console)
{
    std::vector<std::string> variables;
    fmt::print("{}\n", app::launchLine(plan, variables));
    if (!variables.empty())
        console.say(Level::Warning,
                    fmt::format("Passwords are not printed. Set {} before running the line.",
                                join(variables)));
}

bool play(const app::Plan &plan, const RunOptions &options, app::Console &console,
          app::Signals &signals)
{
    std::vector<std::string> variables;
    console.say(Level::Debug, app::launchLine(plan, variables));
    app::Context context{console, options.dumpDot};
    app::Application application(plan, context);
    const bool done = application.run(signals.token(),
                                      {console.isTerminal() && !options.noCurses, options.verbose});

    console.report(application.reporter().summary());
    if (options.json)
        fmt::print("{}\n", dumpJson(application.reporter().summaryAsJson(), -1));
    std::fflush(stdout);
    /* All is written by now. Only the inputs and the models are left to close. */
    signals.exitAfter(std::chrono::milliseconds(700), done ? 0 : 1);
    return done;
}

} // namespace

bool runApp(const RunOptions &options)
{
    app::Signals signals;
    app::Problems problems(options.config);
    const app::AppConfig config = app::readAppConfig(options.config, problems);
    const app::Preflight preflight =
        app::examine(config, app::Purpose::Running, problems, signals.token());
    if (signals.token().stop_requested())
        return true;

    app::Console console(static_cast<Level>(options.logLevel.value_or(config.logLevel.value_or(2))),
                         options.json || printsResults(config, preflight));
    for (const app::Problems::Problem &problem : problems.sorted())
        console.say(problem.isError ? Level::Error : Level::Warning, problem.text);
    if (problems.errors() > 0)
        return false;

    try {
        const app::Plan plan = app::makePlan(config, preflight.traits, preflight.machine);
        if (!options.printPipeline)
            return play(plan, options, console, signals);
        printLine(plan, console);
        return true;
    } catch (const Error &error) {
        console.say(Level::Error, error.what());
        return false;
    }
}

} // namespace nnpipe
