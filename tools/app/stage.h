#pragma once

#include "app/archivist.h"
#include "app/branch.h"
#include "app/debug_dump.h"
#include "app/monitor.h"
#include "app/status.h"

namespace nnpipe::app {

/* One input's models. It stays up while the input is lost, so results and tracks go on. */
class Stage
{
public:
    using Branches = std::vector<std::shared_ptr<Branch>>;

    Stage(StagePlan plan, std::shared_ptr<Source> source, Context &context);

    /* It takes the source's frames from then on. */
    void start();
    /* It takes no more, and ends its stream after those that it has. */
    void leaveSource() { source_->detach(inlet_); }
    /* Also stops its branches, and finishes its clips. */
    void stop();

    /* They have to be started. Those that it had before get no more frames. */
    void setBranches(const Branches &branches);
    Branches branches() const;

    /* Its branches are those that it began with. */
    const StagePlan &plan() const { return plan_; }
    const std::shared_ptr<Source> &source() const { return source_; }
    const Pipeline &pipeline() const { return pipeline_; }
    const std::shared_ptr<Monitor> &monitor() const { return monitor_; }
    StageTotals totals() const;

private:
    void addDumps(const FlowConfig &flow);
    void hand(Frame frame);
    void endBranches();

    const StagePlan plan_;
    const std::shared_ptr<Source> source_;
    Context &context_;

    /* The pipeline's threads use what follows, so it outlives the pipeline. */
    std::deque<DebugDump> dumps_;
    const std::shared_ptr<Monitor> monitor_;
    std::unique_ptr<Archivist> archivist_;
    uint64_t unsaved_ = 0;

    /* Guards the three members below it. It is not held while a frame is handed on. */
    mutable std::mutex mutex_;
    Branches branches_;
    std::vector<Tally> tallies_;
    bool ended_ = false;

    Pipeline pipeline_;
    const std::shared_ptr<Inlet> inlet_;
};

} // namespace nnpipe::app
