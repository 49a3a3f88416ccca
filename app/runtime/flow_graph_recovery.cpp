/* What a flow graph does about pipelines that fail. */

#include <poll.h>

#include "app/runtime/flow_graph.h"

namespace nnpipe::app {

namespace {

bool isDiskFull(const Failure &failure)
{
    return failure.is(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT) ||
           failure.text.find(errorText(ENOSPC)) != std::string::npos;
}

std::string explain(const OutputConfig &output, const Failure &failure)
{
    const char *remedy = "Run again with GST_DEBUG=3 for more.";
    if (failure.text == kFileDeleted)
        remedy = "Delete only recordings that have ended.";
    else if (isDiskFull(failure) || (failure.is(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE) &&
                                     !output.sink->starts_with("remote")))
        remedy = "What was written so far is kept. Free some space, or write to another place.";
    else if (output.kind == SinkKind::Kms)
        remedy = "Stop any desktop that holds the display, and check 'connector'.";
    else if (failure.is(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_BUSY))
        remedy = "Check what it writes to.";
    return fmt::format("{}: the output '{}' failed. {} {}", output.sink.origin(), output.name,
                       failure.text, remedy);
}

bool isStandardOutputClosed()
{
    pollfd output = {STDOUT_FILENO, 0, 0};
    return poll(&output, 1, 0) > 0;
}

bool hasSourceFailed(const InferencePipeline &inference)
{
    return inference.source()->state() == InputPipeline::State::Failed;
}

bool hasPipelineFailed(const InferencePipeline &inference, const RenderPipeline &render)
{
    return hasSourceFailed(inference) || inference.pipeline().failure() || render.hasFailed() ||
           (render.sink() && render.sink()->hasFailed());
}

Problem problemIn(const InferencePipeline &inference, const RenderPipeline &render)
{
    const auto named = [](const char *part, const Failure &failure) {
        return Problem{isDiskFull(failure) ? "disk" : part, failure.text};
    };
    if (const std::optional<Failure> failure = inference.pipeline().failure())
        return named(failure->is(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE) ? "destination"
                                                                               : "model",
                     *failure);
    for (const Pipeline *pipeline :
         {render.sink() ? &render.sink()->pipeline() : nullptr, render.pipeline()}) {
        if (const std::optional<Failure> failure = pipeline ? pipeline->failure() : std::nullopt;
            failure && !hasSourceFailed(inference))
            return named("output", *failure);
    }
    return {"camera", inference.source()->trouble()};
}

bool hasShownToWork(const RenderPipeline &render)
{
    const uint64_t frames = render.flowStats().frames;
    return frames >= FlowStats::kFramesThatShowSuccess ||
           (frames > 0 && Clock::now() - render.began() > BackOff::kLongestPause);
}

} // namespace

void FlowGraph::lookForFailures()
{
    awaitsResults_ = false;
    stopFailedPipelines();
    for (const std::shared_ptr<InferencePipeline> &inference : pipelines_.inferences) {
        for (const std::shared_ptr<RenderPipeline> &render : inference->renders())
            watchFlow(*inference, *render);
        if (inference->pipeline().hasEnded())
            reportFramesWithoutResults(*inference);
    }
    stops_.tidy();
}

Clock::time_point FlowGraph::nextDeadline(Clock::time_point since) const
{
    Clock::time_point next =
        awaitsResults_ ? Clock::now() + InferencePipeline::Unsent::kCheckPeriod : kNever;
    for (const auto &[flow, backOff] : backOffs_) {
        if (const Clock::time_point due = backOff.due().value_or(kNever); due > since)
            next = std::min(next, due);
    }
    return next;
}

void FlowGraph::stopFailedPipelines()
{
    for (const std::shared_ptr<InputPipeline> &source : pipelines_.sources) {
        if (const std::optional<std::string> failure = source->takeNewFailure())
            report(*failure);
    }
    for (const std::shared_ptr<OutputPipeline> &sink : pipelines_.sinks) {
        sink->failIfStalled();
        if (sink->isStalled() && !sink->pipeline().failure())
            report(explain(sink->plan().config, {"It is still waiting to be opened.",
                                                 GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_BUSY}));
        const std::optional<Failure> failure = sink->pipeline().takeNewFailure();
        if (!failure)
            continue;
        if (sink->hasFailed())
            report(explain(sink->plan().config, *failure));
        failed_ = failed_ || (sink->hasFailed() && !sink->plan().endless);
        mayHeal_ = mayHeal_ || (sink->plan().endless && isDiskFull(*failure));
        closedByViewer_ = closedByViewer_ || sink->wasClosed();
        stops_.begin(sink, &OutputPipeline::abort);
    }

    const auto hasJustFailed = [&](const Pipeline &pipeline, const FlowConfig &flow) {
        const std::optional<Failure> failure = pipeline.takeNewFailure();
        if (failure)
            report(
                fmt::format("{}: the flow '{}' failed. {}", flow.place, flow.name, failure->text));
        mayHeal_ = mayHeal_ || (failure && isDiskFull(*failure));
        return failure.has_value();
    };
    for (const std::shared_ptr<InferencePipeline> &inference : pipelines_.inferences) {
        if (hasJustFailed(inference->pipeline(), inference->plan().renders[0].flow) &&
            !inference->hasFailedAtEnd())
            stops_.begin(inference, &InferencePipeline::stop);
        else if (inference->hasFailedAtEnd())
            inference->endRenders();
    }
    for (const std::shared_ptr<RenderPipeline> &render : pipelines_.renders) {
        if (render->pipeline() && hasJustFailed(*render->pipeline(), render->plan().flow))
            stops_.begin(render, &RenderPipeline::stop);
    }
}

void FlowGraph::reportFramesWithoutResults(InferencePipeline &inference)
{
    const uint64_t frames = inference.takeFramesWithoutResults();
    if (frames == 0)
        return;
    const FlowConfig &flow = inference.plan().renders[0].flow;
    report(fmt::format("{}: the flow '{}' has no result for {} of its frames, since a model's "
                       "worker or server was lost or stalled. Run it again{}.",
                       flow.place, flow.name, frames,
                       inference.source()->plan().endless
                           ? ""
                           : ", or give its input 'drop: false', so that it waits"));
    failed_ = true;
}

void FlowGraph::watchFlow(const InferencePipeline &inference, RenderPipeline &render)
{
    const std::string &name = render.plan().flow.name;
    const InputPipeline &source = *inference.source();
    BackOff &backOff = backOffs_[name];
    if (hasPipelineFailed(inference, render)) {
        problems_[name] = problemIn(inference, render);
        const bool recovers = canRecover(inference);
        failed_ = failed_ || !recovers;
        if (recovers)
            backOff.noteFailure(Clock::now());
        /* A file that fails has ended its stream, and the frames that it gave are still wanted. */
        if ((inference.pipeline().failure() && !inference.hasFailedAtEnd()) || render.hasFailed() ||
            (hasSourceFailed(inference) && source.plan().endless))
            render.leaveTile(!recovers);
        return;
    }

    const bool works = hasShownToWork(render);
    /* Live frames also pass a model that still hangs. */
    const bool answers =
        inference.hasResults() || !problems_.contains(name) || problems_.at(name).part != "model";
    mayHeal_ = mayHeal_ || (works && source.plan().endless);
    /* A camera that is away shows nothing either way, and has a state of its own. */
    if (!backOff.isFailing() ||
        !((works && answers) || source.state() == InputPipeline::State::Lost ||
          inference.pipeline().hasEnded()))
        return;
    /* Results wait for a full disk, so frames alone do not show that it has room again. */
    if (inference.unsent().lines > 0) {
        awaitsResults_ = true;
    } else if (backOff.noteSuccess(Clock::now())) {
        context_.console.say(Level::Warning, fmt::format("The flow '{}' runs again.", name));
        problems_.erase(name);
        reported_.clear();
    }
}

void FlowGraph::report(const std::string &failure)
{
    constexpr size_t kMostRemembered = 1000;
    if (reported_.size() > kMostRemembered)
        reported_.clear();
    if (reported_.insert(failure).second)
        context_.console.say(Level::Error, failure);
}

/* The reader of a pipe does not come back. */
bool FlowGraph::canRecover(const InferencePipeline &inference) const
{
    const InputPipeline &source = *inference.source();
    return !finishing_ && source.plan().endless && source.state() != InputPipeline::State::Ended &&
           !(std::ranges::count(inference.plan().destinations, "-") > 0 &&
             isStandardOutputClosed());
}

bool FlowGraph::hasFailed(const InferencePipeline &inference, const RenderPipeline &render) const
{
    const auto backOff = backOffs_.find(render.plan().flow.name);
    return hasPipelineFailed(inference, render) || (render.sink() && render.sink()->isStalled()) ||
           (backOff != backOffs_.end() && backOff->second.isFailing());
}

std::optional<Problem> FlowGraph::problemOf(const std::string &flow) const
{
    const auto found = problems_.find(flow);
    return found == problems_.end() ? std::nullopt : std::optional(found->second);
}

bool FlowGraph::haveFlowsEnded() const
{
    return std::ranges::all_of(
        pipelines_.inferences, [&](const std::shared_ptr<InferencePipeline> &inference) {
            return std::ranges::all_of(
                inference->renders(), [&](const std::shared_ptr<RenderPipeline> &render) {
                    /* It is looked at once, since a pipeline may fail between two looks. */
                    const Pipeline *output = render->sink() ? &render->sink()->pipeline() : nullptr;
                    const bool done = inference->pipeline().isDone();
                    const bool ended = output ? output->failure() || (output->isDone() &&
                                                                      (done || render->hasFailed()))
                                              : done;
                    return hasPipelineFailed(*inference, *render) && canRecover(*inference)
                               ? !mayHeal_
                               : ended;
                });
        });
}

void FlowGraph::addFailedPipelines(const InferencePipeline &inference, const RenderPipeline &render,
                                   Broken &broken)
{
    if (hasSourceFailed(inference))
        broken.insert(inference.source().get());
    if (inference.pipeline().failure())
        broken.insert(&inference);
    if (render.hasFailed())
        broken.insert(&render);
    /* One that is stuck is replaced only once it lets go, or each attempt would leave a thread. */
    if (const OutputPipeline *sink = render.sink().get();
        sink && sink->hasFailed() && !stops_.isStopping(sink))
        broken.insert(sink);
}

FlowGraph::Retries FlowGraph::dueRetries()
{
    Retries due;
    for (const std::shared_ptr<InferencePipeline> &inference : pipelines_.inferences) {
        for (const std::shared_ptr<RenderPipeline> &render : inference->renders()) {
            const std::string &name = render->plan().flow.name;
            if (!backOffs_[name].isDue(Clock::now()) || !canRecover(*inference))
                continue;
            if (inference->pipeline().failure() || hasSourceFailed(*inference))
                due.inferences.insert(name);
            else
                due.outputs.insert(name);
        }
    }
    return due;
}

void FlowGraph::retry(const Plan &plan, const std::set<std::string> &flows, bool withInferences)
{
    Broken broken;
    for (const std::shared_ptr<InferencePipeline> &inference : pipelines_.inferences) {
        for (const std::shared_ptr<RenderPipeline> &render : inference->renders()) {
            if (flows.contains(render->plan().flow.name))
                addFailedPipelines(*inference, *render, broken);
        }
        if (!withInferences) {
            broken.erase(inference.get());
            broken.erase(inference->source().get());
        }
    }
    try {
        for (const std::string &flow : flows)
            backOffs_[flow].noteAttempt();
        change(plan, broken);
    } catch (const std::exception &error) {
        report(error.what());
        context_.loop.wake();
    }
}

void FlowGraph::postpone(const std::string &flow, const std::string &reason)
{
    report(reason);
    problems_[flow] = {"model", reason};
    backOffs_[flow].noteAttempt();
    context_.loop.wake();
}

} // namespace nnpipe::app
