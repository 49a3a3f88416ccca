#pragma once

#include <future>

#include "app/deployment.h"
#include "app/reporter.h"
#include "web/board.h"

namespace nnpipe::app {

/* Runs a site, reports on it, tries its failed flows again, and changes it at a reload. */
class Application
{
public:
    struct Settings {
        Shard shard;
        Reporter::Style style;
        bool writesGraphs = false;
        bool resetsCounts = false;
    };

    /* The board is null if there is no page. */
    Application(Settings settings, Console &console, Signals &signals, Board *board);

    /*
     * Returns when every flow has ended, or soon after a stop is requested, with all files
     * finished. Returns false if anything failed and was not made good, or was lost.
     */
    bool run(Deployment deployment);

    /* After run(). */
    const Reporter &reporter() const { return reporter_; }

private:
    /* The models of failed flows, as they are loaded in the background. */
    struct Recovery {
        std::set<std::string> flows;
        std::stop_source abandon;
        std::future<Deployment> loading;
    };

    Site::Change adopt(Deployment deployment);
    void keep(Deployment deployment, Plan plan);
    bool isOver() const;
    void tendSignals();
    void tendReload();
    bool reload();
    void tendRecovery();
    void recover(Deployment deployment);
    void show(bool running);

    const Settings settings_;
    Signals &signals_;
    Board *const board_;
    Context context_;
    /* What runs. Only the stages hold its models, so that one which none uses is unloaded. */
    std::unique_ptr<Deployment> deployment_;
    Plan plan_;
    Site site_;
    Reporter reporter_;
    SiteStatus status_;

    /* Models may take minutes to load, during which the site is still looked after. */
    bool reloadWanted_ = false;
    std::stop_source abandon_;
    std::future<Deployment> reading_;
    Recovery recovery_;
};

} // namespace nnpipe::app
