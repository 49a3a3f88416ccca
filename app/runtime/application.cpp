#include "app/runtime/application.h"

#include <algorithm>

#include "base/text.h"

namespace nnpipe::app {

Application::Application(const Settings &settings, Console &console, Control &control,
                         StatusStore *store)
    : settings_(settings), control_(control),
      store_(store), context_{.console = console,
                              .loop = control.loop(),
                              .control = control,
                              .writesGraphs = settings.writesGraphs,
                              .events = store ? &store->events() : nullptr,
                              .onResults = settings.onResults},
      graph_(context_), collector_(graph_, context_, settings.style)
{
}

bool Application::run(LoadedConfig loadedConfig)
{
    using namespace std::chrono_literals;
    Plan plan = loadedConfig.plan();
    if (settings_.resetsCounts)
        std::ranges::for_each(plan.inferences, InferencePipeline::resetCountsFiles);
    if (store_)
        store_->events().open(loadedConfig.config.file, settings_.shard);
    adopt(std::move(loadedConfig), std::move(plan));
    show(true);
    /* By then the formats have been agreed. */
    graphsDue_ = context_.writesGraphs ? context_.began + 2s : kNever;
    context_.loop.run([this] { handleWake(); });
    if (graphsDue_ != kNever)
        graph_.writeGraphs();
    abandon_.request_stop();
    recovery_.abandon.request_stop();
    edited_.reset();
    if (settings_.requests)
        settings_.requests->close();
    show(false);
    graph_.finish();
    return !graph_.hasFailed();
}

/* The loop is woken by a bus, a request, a background task, an input's state or a deadline. */
void Application::handleWake()
{
    const Clock::time_point now = Clock::now();
    graph_.lookForFailures();
    collector_.noteActivity();
    noteEndedJobs();
    if (isOver()) {
        context_.loop.quit();
        return;
    }
    if (collector_.update() || (store_ && collector_.hasFailedFlow() == status_.ready))
        show(true);
    handleRequests();
    handleReload();
    handleEdits();
    handleRecovery();
    if (now >= graphsDue_) {
        graphsDue_ = kNever;
        graph_.writeGraphs();
    }
    context_.loop.wakeAt(std::min({collector_.nextUpdate(), graph_.nextDeadline(now), graphsDue_}));
}

FlowGraph::Change Application::adopt(LoadedConfig loadedConfig, Plan plan)
{
    const WrittenSite &written = *loadedConfig.config.written;
    const bool isService =
        staysUp_ || (settings_.requests && (written.isChanged || !written.fileHasInputs ||
                                            !loadedConfig.leftOut.empty()));
    if (isService)
        graph_.keepResultsOfJobs();
    const FlowGraph::Change change = graph_.apply(plan);
    staysUp_ = isService;
    endedJobs_.clear();
    /* What it is loading is for the old config. */
    recovery_.abandon.request_stop();
    status_.title = loadedConfig.config.title;
    status_.written = loadedConfig.config.written;
    status_.leftOut = loadedConfig.leftOut;
    keep(std::move(loadedConfig), std::move(plan));
    updateStoredChanges();
    collector_.updateFlows();
    if (graph_.inferences().empty() && settings_.shard.count > 1)
        context_.console.say(Level::Warning,
                             fmt::format("{}: none of the inputs falls to shard {} of {}.",
                                         loadedConfig_->config.file.string(), settings_.shard.index,
                                         settings_.shard.count));
    return change;
}

void Application::keep(LoadedConfig loadedConfig, Plan plan)
{
    for (ModelTraits &traits : loadedConfig.preflight.traits)
        traits.scheduler.reset();
    for (InferencePlan &inference : plan.inferences)
        inference = withoutSchedulers(std::move(inference));
    loadedConfig_ = std::make_unique<LoadedConfig>(std::move(loadedConfig));
    plan_ = std::move(plan);
}

/* A shard that ended for lack of cameras would be restarted for ever. */
bool Application::isOver() const
{
    return control_.token().stop_requested() || graph_.wasClosedByViewer() ||
           (!staysUp_ && graph_.haveFlowsEnded() &&
            !(graph_.inferences().empty() && !loadedConfig_->ends));
}

void Application::handleRequests()
{
    if (control_.takeReload()) {
        graph_.reopenResults();
        reloadWanted_ = true;
    }
    if (control_.takeReset()) {
        graph_.resetCounts();
        context_.console.say(Level::Warning, "The counts were reset.");
    }
}

void Application::handleReload()
{
    if (reading_.isReady())
        finishReload();
    if (reading_.isPending() || editing_.isPending() || !std::exchange(reloadWanted_, false))
        return;
    reading_ = {context_.loop, [running = loadedConfig_->config, shard = settings_.shard,
                                stop = abandon_.get_token()] {
                    return LoadedConfig(running.file, shard, Purpose::Running, stop, &running,
                                        running.text);
                }};
}

void Application::finishReload()
{
    status_.reloadErrors.clear();
    status_.reloadedAt = std::chrono::system_clock::now();
    try {
        status_.lastReloadRefused = !reload();
    } catch (const std::exception &error) {
        context_.console.say(Level::Error, error.what());
        status_.reloadErrors = {error.what()};
        status_.lastReloadRefused = true;
    }
    if (status_.lastReloadRefused)
        context_.console.say(Level::Error,
                             fmt::format("{} was not reloaded, and all runs on as before. Correct "
                                         "it, and send SIGHUP again.",
                                         loadedConfig_->config.file.string()));
    (status_.lastReloadRefused ? status_.refusedReloads : status_.reloads)++;
    show(true);
}

bool Application::reload()
{
    LoadedConfig loadedConfig = reading_.take();
    context_.console.sayAll(loadedConfig.diagnostics);
    status_.reloadErrors = loadedConfig.diagnostics.textsOf(true);
    if (loadedConfig.diagnostics.errors() > 0)
        return false;

    Plan plan = loadedConfig.plan();
    const FlowGraph::Change change = adopt(std::move(loadedConfig), std::move(plan));
    /* The page must not go on showing an inference pipeline that lacks the new `blur` once this has
     * been said. */
    show(true);
    const auto listOf = [](const std::vector<std::string> &names) {
        return names.empty() ? "none" : join(names);
    };
    context_.console.say(
        Level::Warning,
        fmt::format("{} was reloaded. Flows stopped: {}; started: {}; unchanged: {}.{}",
                    loadedConfig_->config.file.string(), listOf(change.stopped),
                    listOf(change.started), change.kept,
                    change.adjusted.empty()
                        ? ""
                        : fmt::format(" Changed while running: {}.", join(change.adjusted))));
    return true;
}

void Application::handleRecovery()
{
    if (recovery_.loading.isReady()) {
        try {
            LoadedConfig loadedConfig = recovery_.loading.take();
            if (!recovery_.abandon.stop_requested())
                recover(std::move(loadedConfig));
        } catch (const std::exception &error) {
            for (const std::string &flow : recovery_.flows)
                graph_.postpone(flow, error.what());
        }
    }

    const FlowGraph::Retries due = graph_.dueRetries();
    if (!due.outputs.empty()) {
        graph_.retry(plan_, due.outputs, false);
        collector_.updateFlows();
    }
    if (due.inferences.empty() || recovery_.loading.isPending())
        return;
    recovery_ = {due.inferences};
    recovery_.loading = {context_.loop, [loadedConfig = *loadedConfig_, flows = due.inferences,
                                         stop = recovery_.abandon.get_token()]() mutable {
                             loadedConfig.reloadModels(flows, stop);
                             return std::move(loadedConfig);
                         }};
}

/* New weights may have come with the config that was refused, and need its labels. */
void Application::refuseUnsureWeights(const LoadedConfig &next) const
{
    const std::vector<ModelConfig> &running = loadedConfig_->config.models;
    for (size_t i = 0; status_.lastReloadRefused && i < next.config.models.size(); i++) {
        const size_t same =
            std::ranges::find(running, next.config.models[i].name, &Named::name) - running.begin();
        if (same < running.size() &&
            next.preflight.traits[i].weights != loadedConfig_->preflight.traits[same].weights)
            throw Error(
                ErrorKind::Settings,
                "{}: a model's files have changed, and the last reload was refused, so they "
                "may not suit the config that is running. Correct it, and send SIGHUP.",
                loadedConfig_->config.file.string());
    }
}

/* If a model's files have changed, the flows that still run on it change over too. */
void Application::recover(LoadedConfig loadedConfig)
{
    refuseUnsureWeights(loadedConfig);
    for (const auto &[flow, reason] : loadedConfig.unloadable) {
        graph_.postpone(flow, reason);
        recovery_.flows.erase(flow);
    }
    if (recovery_.flows.empty())
        return;
    Plan plan = loadedConfig.plan();
    graph_.retry(plan, recovery_.flows, true);
    keep(std::move(loadedConfig), std::move(plan));
    collector_.updateFlows();
    show(true);
}

void Application::show(bool running)
{
    if (!store_)
        return;
    AppStatus status = status_;
    status.writable = settings_.requests != nullptr;
    status.flows = collector_.status();
    status.seconds = std::chrono::duration<double>(context_.now()).count();
    status_.ready = status.ready = running && !collector_.hasFailedFlow();
    store_->post(std::move(status));
}

} // namespace nnpipe::app
