#include "app/runtime/shutdown.h"

namespace nnpipe::app {

namespace {

using namespace std::chrono_literals;

/* Each is counted from the beginning, and all are within Signals::kLongestStop. */
constexpr Duration kForFrames = 3s;
constexpr Duration kForSpooledEvents = 5s;
constexpr Duration kForResults = 7800ms;
constexpr Duration kForStopping = 9s;
/* At a reload, a camera's frames have no inference pipeline meanwhile. */
constexpr Duration kForFramesAtAReload = 1s;

template <typename AnyPipeline>
bool areDone(const Shared<AnyPipeline> &pipelines)
{
    return std::ranges::all_of(pipelines,
                               [](const auto &pipeline) { return pipeline->pipeline().isDone(); });
}

} // namespace

Shutdown::Shutdown(const PipelineSet &pipelines, bool final, BackgroundStops &stops,
                   const Context &context)
    : pipelines_(pipelines), final_(final), stops_(stops), context_(context),
      began_(final ? context.control.stopTime().value_or(Clock::now()) : Clock::now())
{
}

void Shutdown::drain()
{
    std::ranges::for_each(pipelines_.sources, &InputPipeline::stop);
    std::ranges::for_each(pipelines_.inferences, &InferencePipeline::leaveSource);
    Shared<RenderPipeline> unfed = pipelines_.renders;
    for (const std::shared_ptr<InferencePipeline> &inference : pipelines_.inferences) {
        if (!inference->pipeline().failure())
            unfed = allBut(unfed, inference->renders());
    }
    for (const std::shared_ptr<RenderPipeline> &render : unfed) {
        render->end();
        if (render->tile()->failed)
            render->leaveTile(true);
    }

    const auto isThrough = [&](const std::shared_ptr<InferencePipeline> &inference) {
        return inference->pipeline().isDone() || (!final_ && inference->waitsOnlyForBroker());
    };
    waitUntil(final_ ? kForFrames : kForFramesAtAReload, [&] {
        return areDone(pipelines_.sinks) && std::ranges::all_of(pipelines_.inferences, isThrough);
    });
    std::ranges::for_each(pipelines_.sinks, &OutputPipeline::finish);
    waitUntil(kForResults, [&] { return areDone(pipelines_.sinks); });
    while (!hasAllBeenSent() && Clock::now() < deadlineOf(kForResults))
        context_.loop.waitUntil(Clock::now() + InferencePipeline::Unsent::kCheckPeriod,
                                [&] { return hasAllBeenSent(); });
}

/* At a reload, the inference pipeline that comes next takes over the spool and the backlog. */
bool Shutdown::hasAllBeenSent() const
{
    return std::ranges::all_of(
        pipelines_.inferences, [&](const std::shared_ptr<InferencePipeline> &inference) {
            const InferencePipeline::Unsent unsent = inference->unsent();
            const bool waitsForSpool =
                unsent.spooled > 0 && Clock::now() < began_ + kForSpooledEvents;
            return inference->pipeline().failure() ||
                   (unsent.lines == 0 && (!final_ || (unsent.messages == 0 && !waitsForSpool)));
        });
}

bool Shutdown::stop()
{
    bool whole = reportLosses();
    for (const std::shared_ptr<OutputPipeline> &sink : pipelines_.sinks)
        stops_.begin(sink, &OutputPipeline::abort);
    for (const std::shared_ptr<RenderPipeline> &render : pipelines_.renders)
        stops_.begin(render, &RenderPipeline::stop);
    for (const std::shared_ptr<InferencePipeline> &inference : pipelines_.inferences)
        stops_.begin(inference, &InferencePipeline::stop);
    /* A camera has one user at a time. When the process ends, it has none. */
    for (const std::shared_ptr<InputPipeline> &source :
         final_ ? Shared<InputPipeline>() : pipelines_.sources)
        stops_.begin(source, &InputPipeline::join);

    const auto haveStopped = [&](const auto &pipelines) {
        return std::ranges::none_of(
            pipelines, [&](const auto &pipeline) { return stops_.isStopping(pipeline.get()); });
    };
    waitUntil(kForStopping, [&] {
        return haveStopped(pipelines_.sinks) && haveStopped(pipelines_.inferences) &&
               (final_ || haveStopped(pipelines_.sources));
    });
    for (const std::shared_ptr<InferencePipeline> &inference : pipelines_.inferences) {
        const FlowConfig &flow = inference->plan().renders[0].flow;
        std::string loss = "hangs, and is abandoned";
        if (!stops_.isStopping(inference.get())) {
            const InferenceTotals totals = inference->totals();
            if (totals.unsavedEvents + totals.unansweredEvents == 0 ||
                inference->source()->plan().endless)
                continue;
            loss = totals.unsavedEvents > 0
                       ? fmt::format("could not save the snapshots or clips of {} events",
                                     totals.unsavedEvents)
                       : fmt::format("has no answer for {} events", totals.unansweredEvents);
        }
        context_.console.say(Level::Error,
                             fmt::format("{}: the flow '{}' {}.", flow.place, flow.name, loss));
        whole = false;
    }
    return whole;
}

bool Shutdown::reportLosses() const
{
    bool whole = true;
    for (const std::shared_ptr<OutputPipeline> &sink : pipelines_.sinks) {
        if (sink->pipeline().isDone())
            continue;
        const OutputConfig &output = sink->plan().config;
        context_.console.say(Level::Error,
                             fmt::format("{}: the output '{}' hangs, and was not finished. Check "
                                         "what it writes to.",
                                         output.sink.origin(), output.name));
        whole = false;
    }
    for (const std::shared_ptr<InferencePipeline> &inference : pipelines_.inferences) {
        InferencePipeline::Unsent unsent = inference->unsent();
        /* At a reload they go to the backlog, which answers for them. */
        if (!final_)
            unsent.messages = 0;
        if (unsent.lines + unsent.messages == 0 || inference->pipeline().failure())
            continue;
        const FlowConfig &flow = inference->plan().renders[0].flow;
        context_.console.say(
            Level::Error,
            fmt::format("{}: up to {} results of the flow '{}' are lost, since {} did not take "
                        "them before the stop.",
                        flow.place, unsent.lines + unsent.messages, flow.name,
                        unsent.lines > 0 ? "their reader or disk" : "the broker"));
        whole = false;
    }
    return whole;
}

Clock::time_point Shutdown::deadlineOf(Duration limit) const
{
    const std::optional<Clock::time_point> signalled = context_.control.stopTime();
    return std::min(began_ + limit,
                    !final_ && signalled ? *signalled + kForFramesAtAReload : kNever);
}

/* A request to stop may bring the deadline forward during the wait. */
void Shutdown::waitUntil(Duration limit, const std::function<bool()> &done) const
{
    for (Clock::time_point deadline = kNever; deadlineOf(limit) < deadline;) {
        deadline = deadlineOf(limit);
        context_.loop.waitUntil(deadline, [&] { return done() || deadlineOf(limit) < deadline; });
    }
}

} // namespace nnpipe::app
