#pragma once

#include <map>

#include "app/runtime/back_off.h"
#include "app/runtime/background_stops.h"
#include "app/runtime/backlogs.h"
#include "app/runtime/pipeline_set.h"
#include "base/unique_fd.h"

namespace nnpipe::app {

/*
 * The pipelines of a plan as they run. One that fails holds up only its own flows, and if their
 * input is endless they can be tried again. It belongs to the main loop's thread.
 */
class FlowGraph
{
public:
    /* By the names of the flows. */
    struct Change {
        std::vector<std::string> started;
        std::vector<std::string> stopped;
        /* Those that go on with other settings or weights. */
        std::vector<std::string> adjusted;
        size_t kept = 0;
    };

    /* The names of the flows whose time has come to be tried again. */
    struct Retries {
        /* Their models run, and only their drawing or output has failed. */
        std::set<std::string> outputs;
        /* Their models have to be loaded first. */
        std::set<std::string> inferences;
    };

    explicit FlowGraph(Context &context) : context_(context), stops_(context.loop) {}
    ~FlowGraph();

    /*
     * Makes the running pipelines those of the plan. What it has in common with the last one is not
     * disturbed, and what has failed gets a new start, unless it is a job that is as it was. If it
     * throws, nothing has changed.
     */
    Change apply(const Plan &plan);
    /*
     * Restarts the failed pipelines of the named flows. Failed input and inference pipelines are
     * restarted only if `withInferences` is set. Unlike apply(), it reports errors instead of
     * throwing them.
     */
    void retry(const Plan &plan, const std::set<std::string> &flows, bool withInferences);
    /* For an attempt that came to nothing. The flow's next comes after a longer pause. */
    void postpone(const std::string &flow, const std::string &reason);
    Retries dueRetries();
    /* Ends every flow, with all files finished. */
    void finish();

    void reopenResults();
    /* Of one input, or with no name of all. */
    void resetCounts(const std::string &input = {});
    /* From now on, no job starts a results file afresh. */
    void keepResultsOfJobs() { keepsResultsOfJobs_ = true; }

    /* Reports and stops the pipelines that have failed since the last call. */
    void lookForFailures();
    /* The first time after `since` at which there is work even if nothing wakes the main loop. */
    Clock::time_point nextDeadline(Clock::time_point since) const;
    /* Also true of a flow that is being tried again, until that has worked. */
    bool hasFailed(const InferencePipeline &inference, const RenderPipeline &render) const;
    /* Why it has last failed. */
    std::optional<Problem> problemOf(const std::string &flow) const;
    bool haveFlowsEnded() const;
    bool wasClosedByViewer() const { return closedByViewer_; }
    /* Whether something has failed that was not made good. */
    bool hasFailed() const { return failed_ || backlogs_.hasFailedAJob(); }
    void writeGraphs() const;

    const Shared<InferencePipeline> &inferences() const { return pipelines_.inferences; }
    const Shared<OutputPipeline> &sinks() const { return pipelines_.sinks; }

private:
    /* Running pipelines that must not be kept. */
    using Broken = std::set<const void *>;

    Change change(const Plan &plan, const Broken &broken);
    /* In the plan's order. They are running ones where possible, and otherwise not started. */
    PipelineSet collectPipelines(const Plan &plan, const Broken &broken);
    std::shared_ptr<OutputPipeline> sinkFor(const Plan &plan, size_t index, const PipelineSet &next,
                                            const Broken &broken);
    std::vector<std::string> adjust(const Plan &plan, const PipelineSet &next,
                                    const PipelineSet &coming);
    void carryFramesOver(const PipelineSet &leaving, const PipelineSet &next);
    void holdResultFiles(const Plan &plan);

    void addFailedPipelines(const InferencePipeline &inference, const RenderPipeline &render,
                            Broken &broken);
    void reportUnfinished(const Shared<InferencePipeline> &jobs);
    void reportFramesWithoutResults(InferencePipeline &inference);
    void stopFailedPipelines();
    void watchFlow(const InferencePipeline &inference, RenderPipeline &render);
    void report(const std::string &failure);
    bool canRecover(const InferencePipeline &inference) const;

    Context &context_;
    PipelineSet pipelines_;
    /* What outputs have written to in this run, which a new sink must not replace. */
    std::set<Path> written_;
    std::map<std::string, UniqueFd> resultFiles_;
    Backlogs backlogs_;

    /*
     * For each flow, by name: the number of frames of its current input that were delivered by
     * render pipelines that have since been replaced.
     */
    std::map<std::string, uint64_t> earlierFrames_;
    /* By the name of the flow. */
    std::map<std::string, BackOff> backOffs_;
    std::map<std::string, Problem> problems_;
    /* An attempt that fails in the same way is not reported again. */
    std::set<std::string> reported_;
    /*
     * Until an endless flow has worked or has met a full disk, a failure is taken for a mistake in
     * the config.
     */
    bool mayHeal_ = false;
    /* A flow has recovered, but for its results, which have yet to be written. */
    bool awaitsResults_ = false;
    bool keepsResultsOfJobs_ = false;
    bool finishing_ = false;
    bool failed_ = false;
    bool closedByViewer_ = false;
    BackgroundStops stops_;
};

} // namespace nnpipe::app
