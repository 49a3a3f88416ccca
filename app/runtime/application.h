#pragma once

#include <future>

#include "app/status/stats_collector.h"
#include "app/status/status_store.h"
#include "app/validation/loaded_config.h"

namespace nnpipe::app {

/* Runs a flow graph, reports on it, tries its failed flows again, and changes it at a reload. */
class Application
{
public:
    struct Settings {
        Shard shard;
        StatsCollector::Style style;
        bool writesGraphs = false;
        bool resetsCounts = false;
    };

    /* The board is null if there is no page. */
    Application(Settings settings, Console &console, Signals &signals, StatusStore *store);

    /*
     * Returns when every flow has ended, or soon after a stop is requested, with all files
     * finished. Returns false if anything failed and was not made good, or was lost.
     */
    bool run(LoadedConfig loadedConfig);

    /* After run(). */
    const StatsCollector &collector() const { return collector_; }

private:
    /* The models of failed flows, as they are loaded in the background. */
    struct Recovery {
        std::set<std::string> flows;
        std::stop_source abandon;
        std::future<LoadedConfig> loading;
    };

    FlowGraph::Change adopt(LoadedConfig loadedConfig);
    void keep(LoadedConfig loadedConfig, Plan plan);
    bool isOver() const;
    void handleSignals();
    void handleReload();
    bool reload();
    void handleRecovery();
    void recover(LoadedConfig loadedConfig);
    void show(bool running);

    const Settings settings_;
    Signals &signals_;
    StatusStore *const store_;
    Context context_;
    /* What runs. Only the inference pipelines hold its models, so that one which none uses is
     * unloaded. */
    std::unique_ptr<LoadedConfig> loadedConfig_;
    Plan plan_;
    FlowGraph graph_;
    StatsCollector collector_;
    AppStatus status_;

    /* Models may take minutes to load, during which the flow graph is still looked after. */
    bool reloadWanted_ = false;
    std::stop_source abandon_;
    std::future<LoadedConfig> reading_;
    Recovery recovery_;
};

} // namespace nnpipe::app
