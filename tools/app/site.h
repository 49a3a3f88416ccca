#pragma once

#include <map>

#include "app/stage.h"
#include "core/unique_fd.h"

namespace nnpipe::app {

/*
 * The parts of a plan as they run. One that fails ends its own flows, and the others go on. It
 * belongs to one thread.
 */
class Site
{
public:
    /* By the names of the flows. */
    struct Change {
        std::vector<std::string> started;
        std::vector<std::string> stopped;
        size_t kept = 0;
    };

    explicit Site(Context &context) : context_(context) {}
    ~Site();

    /*
     * Makes the running parts those of the plan. What it has in common with the last one is not
     * disturbed, and what has failed gets a new start. If it throws, nothing has changed.
     */
    Change follow(const Plan &plan);
    /* Ends every flow, with all files finished. */
    void finish();

    /* Reports and stops the parts that have failed since the last call. */
    void lookForFailures();
    bool haveFlowsEnded() const;
    bool wasClosedByViewer() const { return closedByViewer_; }
    bool hasFailed() const { return failed_; }
    void writeGraphs() const;

    const std::vector<std::shared_ptr<Stage>> &stages() const { return parts_.stages; }
    const std::vector<std::shared_ptr<Sink>> &sinks() const { return parts_.sinks; }

private:
    struct Parts {
        std::vector<std::shared_ptr<Source>> sources;
        std::vector<std::shared_ptr<Sink>> sinks;
        std::vector<std::shared_ptr<Stage>> stages;
        std::vector<std::shared_ptr<Branch>> branches;

        Parts without(const Parts &others) const;
    };

    /* In the plan's order. They are running ones where possible, and otherwise not started. */
    Parts gather(const Plan &plan);
    void gatherBranches(const StagePlan &plan, const Stage &stage, Parts &next);
    std::shared_ptr<Sink> sinkFor(const SinkPlan &plan);
    void holdResultFiles();
    /* `delivery` is how long their brokers get. Events that are left stay in the spool. */
    void retire(const Parts &parts, Duration delivery);
    void waitFor(Duration longest, const std::function<bool()> &done);

    Context &context_;
    Parts parts_;
    /* Recordings that have been started, which a new sink would overwrite. */
    std::set<Path> recordings_;
    std::map<std::string, UniqueFd> resultFiles_;
    bool failed_ = false;
    bool closedByViewer_ = false;
};

} // namespace nnpipe::app
