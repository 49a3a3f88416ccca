#include "app/application.h"

#include <algorithm>

#include "core/text.h"

namespace nnpipe::app {

Application::Application(Settings settings, Console &console, Signals &signals, Board *board)
    : settings_(settings), signals_(signals),
      board_(board), context_{console, settings.writesGraphs, Clock::now(),
                              board ? &board->events() : nullptr},
      site_(context_), reporter_(site_, context_, settings.style)
{
}

bool Application::run(Deployment deployment)
{
    using namespace std::chrono_literals;
    adopt(std::move(deployment));
    show(true);
    bool drawn = !context_.writesGraphs;
    for (site_.lookForFailures(); !isOver(); site_.lookForFailures()) {
        std::this_thread::sleep_for(20ms);
        tendReload();
        if (reporter_.update())
            show(true);
        /* By then the formats have been agreed. */
        if (Clock::now() - context_.began > 2s && !std::exchange(drawn, true))
            site_.writeGraphs();
    }
    if (!drawn)
        site_.writeGraphs();
    abandon_.request_stop();
    show(false);
    site_.finish();
    return !site_.hasFailed();
}

Site::Change Application::adopt(Deployment deployment)
{
    const Site::Change change = site_.follow(deployment.plan(PlanUse::Running));
    file_ = deployment.config.file;
    status_.title = deployment.config.title;
    waitsWhenEmpty_ = !deployment.ends;
    models_ = std::move(deployment.preflight.engines);
    reporter_.followSite();
    if (site_.stages().empty())
        context_.console.say(Level::Warning,
                             fmt::format("{}: none of the inputs falls to shard {} of {}.",
                                         file_.string(), settings_.shard.index,
                                         settings_.shard.count));
    return change;
}

/* A shard that ended for lack of cameras would be restarted for ever. */
bool Application::isOver() const
{
    return signals_.token().stop_requested() || site_.wasClosedByViewer() ||
           (site_.haveFlowsEnded() && !(site_.stages().empty() && waitsWhenEmpty_));
}

void Application::tendReload()
{
    if (!reading_.valid() && signals_.takeReload())
        reading_ = std::async(std::launch::async,
                              [file = file_, shard = settings_.shard, stop = abandon_.get_token()] {
                                  return Deployment(file, shard, Purpose::Running, stop);
                              });
    if (!reading_.valid() || reading_.wait_for(Duration()) != std::future_status::ready)
        return;

    try {
        status_.lastReloadRefused = !reload();
    } catch (const std::exception &error) {
        context_.console.say(Level::Error, error.what());
        status_.lastReloadRefused = true;
    }
    if (status_.lastReloadRefused)
        context_.console.say(Level::Error,
                             fmt::format("{} was not reloaded, and all runs on as before. Correct "
                                         "it, and send SIGHUP again.",
                                         file_.string()));
    (status_.lastReloadRefused ? status_.refusedReloads : status_.reloads)++;
    show(true);
}

bool Application::reload()
{
    Deployment deployment = reading_.get();
    context_.console.sayAll(deployment.problems);
    if (deployment.problems.errors() > 0)
        return false;

    const Site::Change change = adopt(std::move(deployment));
    const auto listOf = [](const std::vector<std::string> &names) {
        return names.empty() ? "none" : join(names);
    };
    context_.console.say(
        Level::Warning,
        fmt::format("{} was reloaded. Flows stopped: {}; started: {}; unchanged: {}.",
                    file_.string(), listOf(change.stopped), listOf(change.started), change.kept));
    return true;
}

void Application::show(bool running)
{
    if (!board_)
        return;
    SiteStatus status = status_;
    status.flows = reporter_.status();
    status.seconds = std::chrono::duration<double>(Clock::now() - context_.began).count();
    status.ready = running && std::ranges::count(status.flows, "failed", &FlowStatus::state) == 0;
    board_->post(std::move(status));
}

} // namespace nnpipe::app
