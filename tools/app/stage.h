#pragma once

#include "app/debug_dump.h"
#include "app/sink.h"

namespace nnpipe::app {

/* The running totals of a stage's models. */
struct StageTotals {
    struct Work {
        uint64_t frames = 0;
        double milliseconds = 0;
    };

    /* By Section. The time is that of all the stage's models, and the frames are the first one's.
     */
    std::array<Work, 3> work;
    /* Frames that passed without a run of their own, and that never entered. */
    uint64_t skipped = 0;
    uint64_t dropped = 0;
};

/* One input's models. It stays up while the input is lost, so results and tracks go on. */
class Stage
{
public:
    Stage(const StagePlan &plan, Source &source, std::deque<Sink> &sinks, Context &context);

    void start() { pipeline_.start(); }
    /* Also ends the flows' tiles. */
    void stop();

    const StagePlan &plan() const { return plan_; }
    const Source &source() const { return source_; }
    const Pipeline &pipeline() const { return pipeline_; }
    const FlowMeter &meter(size_t branch) const { return meters_[branch]; }
    StageTotals totals() const;

private:
    void addBranch(const BranchPlan &branch, GstElement *last);

    const StagePlan &plan_;
    const Source &source_;
    std::deque<Sink> &sinks_;
    /* The pipeline's threads use these, so they outlive it. */
    std::deque<FlowMeter> meters_;
    std::deque<DebugDump> dumps_;
    Pipeline pipeline_;
    Inlet inlet_;
};

} // namespace nnpipe::app
