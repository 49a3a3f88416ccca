#pragma once

#include "app/reporter.h"

namespace nnpipe::app {

/* A plan as it runs. A part that fails ends its own flows, and the others go on. */
class Application
{
public:
    /* Makes every pipeline but the inputs', and starts nothing. */
    Application(const Plan &plan, Context &context);
    ~Application();

    /*
     * Returns when every flow has ended, or soon after a stop is requested, with all files
     * finished. Returns false if anything failed.
     */
    bool run(const std::stop_token &stop, Reporter::Style style);

    /* After run(). */
    const Reporter &reporter() const { return *reporter_; }

private:
    void start();
    void lookForFailures();
    bool isOver() const;
    void finish();
    void waitFor(Duration longest, const std::function<bool()> &done);

    Context &context_;
    /* Each part uses those before it, but for the sinks, which also read the sources' state. */
    std::deque<Source> sources_;
    std::deque<Sink> sinks_;
    std::deque<Stage> stages_;
    std::unique_ptr<Reporter> reporter_;
    /* Pipelines whose failure has been dealt with. */
    std::set<const Pipeline *> stopped_;
    bool failed_ = false;
    bool closedByViewer_ = false;
};

} // namespace nnpipe::app
