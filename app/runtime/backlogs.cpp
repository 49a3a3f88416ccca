#include "app/runtime/backlogs.h"

#include "publish/spool.h"

namespace nnpipe::app {

Backlogs::Held Backlogs::heldFor(const Plan &plan)
{
    Held held;
    for (const InferencePlan &inference : plan.inferences) {
        for (const InferencePlan::ModelStage &modelStage : inference.modelStages) {
            for (const Route &route : modelStage.routes) {
                if (route.broker)
                    held[Backlog::hold(*route.broker, modelStage.stream)] = {
                        route.broker->name(), modelStage.stream,
                        plan.sources[inference.source].endless};
            }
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
        if (held_.contains(backlog))
            continue;
        for (const Path &spool : backlog->takeSpools()) {
            if (const size_t left = Spool::countIn(spool); left > 0 && !plan.inferences.empty())
                console.say(Level::Warning,
                            fmt::format("{}: {} messages of the stream '{}' stay in {}, until a "
                                        "flow publishes to that address again.",
                                        stream.broker, left, stream.name, spool.string()));
        }
        const size_t lost = backlog->takeAll().size();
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
