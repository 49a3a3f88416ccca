#include "app/application.h"

#include <algorithm>

#include "core/text.h"

namespace nnpipe::app {

namespace {

bool isReady(const std::future<Deployment> &work)
{
    return work.valid() && work.wait_for(Duration()) == std::future_status::ready;
}

} // namespace

Application::Application(Settings settings, Console &console, Signals &signals, Board *board)
    : settings_(settings), signals_(signals),
      board_(board), context_{console, signals, settings.writesGraphs, Clock::now(),
                              board ? &board->events() : nullptr},
      site_(context_), reporter_(site_, context_, settings.style)
{
}

bool Application::run(Deployment deployment)
{
    using namespace std::chrono_literals;
    if (settings_.resetsCounts)
        std::ranges::for_each(deployment.plan(PlanUse::Running).stages, Stage::resetCountsFiles);
    adopt(std::move(deployment));
    show(true);
    bool drawn = !context_.writesGraphs;
    for (site_.lookForFailures(); !isOver(); site_.lookForFailures()) {
        if (reporter_.update() || (board_ && reporter_.hasFailedFlow() == status_.ready))
            show(true);
        tendSignals();
        tendReload();
        tendRecovery();
        /* By then the formats have been agreed. */
        if (context_.now() > 2s && !std::exchange(drawn, true))
            site_.writeGraphs();
        std::this_thread::sleep_for(20ms);
    }
    if (!drawn)
        site_.writeGraphs();
    abandon_.request_stop();
    recovery_.abandon.request_stop();
    show(false);
    site_.finish();
    return !site_.hasFailed();
}

Site::Change Application::adopt(Deployment deployment)
{
    Plan plan = deployment.plan(PlanUse::Running);
    const Site::Change change = site_.follow(plan);
    /* What it is loading is for the old config. */
    recovery_.abandon.request_stop();
    status_.title = deployment.config.title;
    keep(std::move(deployment), std::move(plan));
    reporter_.followSite();
    if (site_.stages().empty())
        context_.console.say(Level::Warning,
                             fmt::format("{}: none of the inputs falls to shard {} of {}.",
                                         deployment_->config.file.string(), settings_.shard.index,
                                         settings_.shard.count));
    return change;
}

void Application::keep(Deployment deployment, Plan plan)
{
    for (ModelTraits &traits : deployment.preflight.traits)
        traits.engine.reset();
    for (StagePlan &stage : plan.stages)
        stage = withoutEngines(std::move(stage));
    deployment_ = std::make_unique<Deployment>(std::move(deployment));
    plan_ = std::move(plan);
}

/* A shard that ended for lack of cameras would be restarted for ever. */
bool Application::isOver() const
{
    return signals_.token().stop_requested() || site_.wasClosedByViewer() ||
           (site_.haveFlowsEnded() && !(site_.stages().empty() && !deployment_->ends));
}

void Application::tendSignals()
{
    if (signals_.takeReload()) {
        site_.reopenResults();
        reloadWanted_ = true;
    }
    if (signals_.takeReset()) {
        site_.resetCounts();
        context_.console.say(Level::Warning, "The counts were reset.");
    }
}

void Application::tendReload()
{
    if (!reading_.valid() && std::exchange(reloadWanted_, false))
        reading_ =
            std::async(std::launch::async, [running = deployment_->config, shard = settings_.shard,
                                            stop = abandon_.get_token()] {
                return Deployment(running.file, shard, Purpose::Running, stop, &running);
            });
    if (!isReady(reading_))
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
                                         deployment_->config.file.string()));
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
    /* The page must not go on showing a stage that lacks the new `blur` once this has been said. */
    show(true);
    const auto listOf = [](const std::vector<std::string> &names) {
        return names.empty() ? "none" : join(names);
    };
    context_.console.say(
        Level::Warning,
        fmt::format("{} was reloaded. Flows stopped: {}; started: {}; unchanged: {}.{}",
                    deployment_->config.file.string(), listOf(change.stopped),
                    listOf(change.started), change.kept,
                    change.adjusted.empty()
                        ? ""
                        : fmt::format(" Changed while running: {}.", join(change.adjusted))));
    return true;
}

void Application::tendRecovery()
{
    if (isReady(recovery_.loading)) {
        try {
            Deployment deployment = recovery_.loading.get();
            if (!recovery_.abandon.stop_requested())
                recover(std::move(deployment));
        } catch (const std::exception &error) {
            for (const std::string &flow : recovery_.flows)
                site_.postpone(flow, error.what());
        }
    }

    const Site::Retries due = site_.dueRetries();
    if (!due.outputs.empty()) {
        site_.retry(plan_, due.outputs, false);
        reporter_.followSite();
    }
    if (due.stages.empty() || recovery_.loading.valid())
        return;
    recovery_ = {due.stages};
    recovery_.loading =
        std::async(std::launch::async, [deployment = *deployment_, flows = due.stages,
                                        stop = recovery_.abandon.get_token()]() mutable {
            deployment.reloadModels(flows, stop);
            return std::move(deployment);
        });
}

/* If a model's files have changed, the flows that still run on it change over too. */
void Application::recover(Deployment deployment)
{
    for (const auto &[flow, reason] : deployment.unloadable) {
        site_.postpone(flow, reason);
        recovery_.flows.erase(flow);
    }
    if (recovery_.flows.empty())
        return;
    Plan plan = deployment.plan(PlanUse::Running);
    site_.retry(plan, recovery_.flows, true);
    keep(std::move(deployment), std::move(plan));
    reporter_.followSite();
    show(true);
}

void Application::show(bool running)
{
    if (!board_)
        return;
    SiteStatus status = status_;
    status.flows = reporter_.status();
    status.seconds = std::chrono::duration<double>(context_.now()).count();
    status_.ready = status.ready =
        running && std::ranges::count(status.flows, "failed", &FlowStatus::state) == 0;
    board_->post(std::move(status));
}

} // namespace nnpipe::app
