#include "app/runtime/job_pause.h"

namespace nnpipe::app {

bool JobPause::Flow::hasFailed() const
{
    return inference->pipeline().failure() || render->hasFailed() ||
           (render->sink() && render->sink()->hasFailed());
}

/* They are counted in the order in which they travel, so that none is missed. */
uint64_t JobPause::Flow::framesUnderWay() const
{
    const uint64_t inInference = inference->framesUnderWay();
    return inInference + render->framesUnderWay();
}

JobPause::JobPause(const PipelineSet &running, const PipelineSet &next, Context &context)
    : console_(context.console)
{
    using namespace std::chrono_literals;
    for (const std::shared_ptr<InferencePipeline> &inference : running.inferences) {
        if (inference->source()->plan().endless)
            continue;
        for (const std::shared_ptr<RenderPipeline> &render :
             allBut(inference->renders(), next.renders)) {
            if (const Flow flow = {inference, render}; !flow.hasFailed())
                flows_.push_back(flow);
        }
    }
    for (const Flow &flow : flows_)
        flow.inference->source()->fanOut().setPaused(true);

    const auto isBusy = [](const Flow &flow) {
        return !flow.hasFailed() &&
               (flow.inference->source()->fanOut().isPushing() || flow.framesUnderWay() > 0);
    };
    context.awaitsFrames = true;
    context.loop.waitUntil(Clock::now() + 5s, [&] {
        return std::ranges::none_of(flows_, isBusy) || context.control.stopTime();
    });
    context.awaitsFrames = false;
    for (Flow &flow : flows_) {
        flow.expected = flow.framesUnderWay();
        flow.expected += flow.render->flowStats().frames;
    }
}

JobPause::~JobPause()
{
    for (const Flow &flow : flows_)
        flow.inference->source()->fanOut().setPaused(false);
}

bool JobPause::reportLosses() const
{
    bool whole = true;
    for (const Flow &flow : flows_) {
        const uint64_t arrived = flow.render->flowStats().frames;
        if (arrived >= flow.expected)
            continue;
        const FlowConfig &config = flow.render->plan().flow;
        console_.say(Level::Error,
                     fmt::format("{}: the flow '{}' lost up to {} frames at the reload, since they "
                                 "did not reach its output in time. Run the job again.",
                                 config.place, config.name, flow.expected - arrived));
        whole = false;
    }
    return whole;
}

} // namespace nnpipe::app
