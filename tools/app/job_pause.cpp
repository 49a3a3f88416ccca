#include "app/job_pause.h"

namespace nnpipe::app {

bool JobPause::Flow::hasFailed() const
{
    return stage->pipeline().failure() || branch->hasFailed() ||
           (branch->sink() && branch->sink()->hasFailed());
}

/* They are counted in the order in which they travel, so that none is missed. */
uint64_t JobPause::Flow::framesUnderWay() const
{
    const uint64_t inStage = stage->framesUnderWay();
    return inStage + branch->framesUnderWay();
}

JobPause::JobPause(const Parts &running, const Parts &next, const Context &context)
    : console_(context.console)
{
    using namespace std::chrono_literals;
    const auto nameOf = [](const auto &branch) { return branch->plan().flow.name; };
    for (const std::shared_ptr<Stage> &stage : running.stages) {
        if (stage->source()->plan().endless || !std::ranges::count(next.sources, stage->source()))
            continue;
        for (const std::shared_ptr<Branch> &branch : allBut(stage->branches(), next.branches)) {
            if (const Flow flow = {stage, branch};
                !flow.hasFailed() && std::ranges::count(next.branches, nameOf(branch), nameOf) > 0)
                flows_.push_back(flow);
        }
    }
    for (const Flow &flow : flows_)
        flow.stage->source()->setPaused(true);

    const auto isBusy = [](const Flow &flow) {
        return !flow.hasFailed() &&
               (flow.stage->source()->isHanding() || flow.framesUnderWay() > 0);
    };
    const Clock::time_point until = Clock::now() + 5s;
    while (std::ranges::any_of(flows_, isBusy) && Clock::now() < until &&
           !context.signals.stopTime())
        std::this_thread::sleep_for(5ms);
    for (Flow &flow : flows_) {
        flow.expected = flow.framesUnderWay();
        flow.expected += flow.branch->meter().frames;
    }
}

JobPause::~JobPause()
{
    for (const Flow &flow : flows_)
        flow.stage->source()->setPaused(false);
}

bool JobPause::reportLosses() const
{
    bool whole = true;
    for (const Flow &flow : flows_) {
        const uint64_t arrived = flow.branch->meter().frames;
        if (arrived >= flow.expected)
            continue;
        const FlowConfig &config = flow.branch->plan().flow;
        console_.say(Level::Error,
                     fmt::format("{}: the flow '{}' lost up to {} frames at the reload, since they "
                                 "did not reach its output in time. Run the job again.",
                                 config.place, config.name, flow.expected - arrived));
        whole = false;
    }
    return whole;
}

} // namespace nnpipe::app
