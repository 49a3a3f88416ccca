#pragma once

#include "app/api/request_queue.h"
#include "app/runtime/async_task.h"
#include "app/status/stats_collector.h"
#include "app/status/status_store.h"
#include "app/validation/loaded_config.h"

namespace nnpipe::app {

/* Runs a flow graph, reports on it, tries its failed flows again, and changes it at a reload or a
 * call of the API. */
class Application
{
public:
    struct Settings {
        Shard shard;
        StatsCollector::Style style;
        bool writesGraphs = false;
        bool resetsCounts = false;
        /* Null unless the API can change something. */
        RequestQueue *requests = nullptr;
        /* As in Context. */
        std::function<void(const FrameResults &)> onResults;
    };

    /* The store is null if there is no page. */
    Application(const Settings &settings, Console &console, Control &control, StatusStore *store);

    /*
     * Runs the control's main loop. Returns when every flow has ended, or soon after a stop is
     * requested, with all files finished. Returns false if anything failed and was not made good,
     * or was lost.
     */
    bool run(LoadedConfig loadedConfig);

    /* After run(). */
    const StatsCollector &collector() const { return collector_; }

private:
    /* The models of failed flows, as they are loaded in the background. */
    struct Recovery {
        std::set<std::string> flows;
        std::stop_source abandon;
        AsyncTask<LoadedConfig> loading;
    };

    /* A call of the API, while the config that it makes is checked in the background. */
    struct Edit {
        InputChange before;
        InputChange after;
        LoadedConfig loadedConfig;
    };

    FlowGraph::Change adopt(LoadedConfig loadedConfig, Plan plan);
    void keep(LoadedConfig loadedConfig, Plan plan);
    void handleWake();
    bool isOver() const;
    void handleRequests();
    void handleReload();
    void finishReload();
    bool reload();
    void refuseUnsureWeights(const LoadedConfig &next) const;
    void handleRecovery();
    void recover(LoadedConfig loadedConfig);
    void show(bool running);

    /* These are in application_edits.cpp. */
    void handleEdits();
    void beginEdit(const WriteRequest &request);
    Reply finishEdit(const WriteRequest &request);
    void updateStoredChanges();
    void noteEndedJobs();
    Reply resetCountsOf(const std::string &input);

    const Settings settings_;
    Control &control_;
    StatusStore *const store_;
    Context context_;
    /* What runs. Only the inference pipelines hold its models, so that one which none uses is
     * unloaded. */
    std::unique_ptr<LoadedConfig> loadedConfig_;
    Plan plan_;
    FlowGraph graph_;
    StatsCollector collector_;
    AppStatus status_;
    /* When the pipelines' graphs are to be written, or kNever. */
    Clock::time_point graphsDue_ = kNever;

    /* Models may take minutes to load, during which the flow graph is still looked after. */
    bool reloadWanted_ = false;
    std::stop_source abandon_;
    AsyncTask<LoadedConfig> reading_;
    std::optional<RequestQueue::Pending> edited_;
    AsyncTask<Edit> editing_;
    /* The API's inputs whose end has been stored since the plan last changed. */
    std::set<std::string> endedJobs_;
    Recovery recovery_;
    /* The API may add an input at any time, so the app does not end with its flows. */
    bool staysUp_ = false;
};

} // namespace nnpipe::app
