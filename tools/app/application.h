#pragma once

#include <future>

#include "app/deployment.h"
#include "app/reporter.h"
#include "app/signals.h"
#include "web/board.h"

namespace nnpipe::app {

/* Runs a site, reports on it, and changes it when the config is to be read again. */
class Application
{
public:
    struct Settings {
        Shard shard;
        Reporter::Style style;
        bool writesGraphs = false;
    };

    /* The board is null if there is no page. */
    Application(Settings settings, Console &console, Signals &signals, Board *board);

    /*
     * Returns when every flow has ended, or soon after a stop is requested, with all files
     * finished. Returns false if anything failed.
     */
    bool run(Deployment deployment);

    /* After run(). */
    const Reporter &reporter() const { return reporter_; }

private:
    Site::Change adopt(Deployment deployment);
    bool isOver() const;
    void tendReload();
    bool reload();
    void show(bool running);

    const Settings settings_;
    Signals &signals_;
    Board *const board_;
    Context context_;
    Path file_;
    bool waitsWhenEmpty_ = false;
    /* Held, they are not loaded again for a flow that is restarted. */
    std::vector<std::shared_ptr<Engine>> models_;
    Site site_;
    Reporter reporter_;
    SiteStatus status_;

    /* Models may take minutes to load, during which the site is still looked after. */
    std::stop_source abandon_;
    std::future<Deployment> reading_;
};

} // namespace nnpipe::app
