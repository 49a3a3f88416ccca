#include "app/runtime/backlogs.h"

namespace nnpipe::app {

Backlogs::Held Backlogs::heldFor(const Plan &plan)
{
    Held held;
    for (const InferencePlan &inference : plan.inferences) {
        for (const InferencePlan::ModelStage &modelStage : inference.modelStages) {
            if (modelStage.broker)
                held[Backlog::hold(*modelStage.broker, modelStage.stream)] = {
                    modelStage.broker->uri(), modelStage.stream,
                    plan.sources[inference.source].endless};
        }
    }
    return held;
}

void Backlogs::hold(const Plan &plan)
{
    held_.merge(heldFor(plan));
}

void Backlogs::keepOnly(const Plan &plan, Console &console)
{
    for (const auto &[backlog, stream] : std::exchange(held_, heldFor(plan))) {
        const size_t lost = held_.contains(backlog) ? 0 : backlog->takeAll().size();
        if (lost == 0)
            continue;
        console.say(Level::Error,
                    fmt::format("{}: up to {} results of the stream '{}' are lost, since the "
                                "broker did not take them before the stop.",
                                stream.broker, lost, stream.name));
        failedAJob_ = failedAJob_ || !stream.endless;
    }
}

} // namespace nnpipe::app
