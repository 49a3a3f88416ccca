/* How a flow graph follows a plan. What it does about failures is in flow_graph_recovery.cpp. */

#include "app/runtime/flow_graph.h"

#include "app/config/paths.h"
#include "app/plan/signature.h"
#include "app/runtime/job_pause.h"
#include "app/runtime/shutdown.h"
#include "app/runtime/stored_counts.h"
#include "base/broker_address.h"
#include "publish/line_writer.h"

namespace nnpipe::app {

namespace {

/* A running pipeline that does what the plan says, suits, and is not taken yet. Null if none. */
template <typename AnyPipeline, typename ItsPlan, typename Suits>
std::shared_ptr<AnyPipeline> findRunning(const Shared<AnyPipeline> &running,
                                         const Shared<AnyPipeline> &taken, const ItsPlan &plan,
                                         Suits &&suits)
{
    const auto wanted = signatureOf(plan);
    const auto found =
        std::ranges::find_if(running, [&](const std::shared_ptr<AnyPipeline> &pipeline) {
            return suits(*pipeline) && std::ranges::count(taken, pipeline) == 0 &&
                   signatureOf(pipeline->plan()) == wanted;
        });
    return found == running.end() ? nullptr : *found;
}

std::vector<std::string> flowNamesOf(const Shared<RenderPipeline> &renders)
{
    std::vector<std::string> names;
    for (const std::shared_ptr<RenderPipeline> &render : renders)
        names.push_back(render->plan().flow.name);
    return names;
}

/* Whether the plan has this flow just as it runs. */
bool hasUnchanged(const Plan &plan, const InferencePipeline &inference,
                  const RenderPipeline &render)
{
    const std::string output = render.sink() ? signatureOf(render.sink()->plan()) : "";
    const auto isSame = [&](const RenderPlan &planned) {
        return signatureOf(planned) == signatureOf(render.plan()) &&
               (planned.flow.output ? signatureOf(plan.sinks[*planned.flow.output]) : "") == output;
    };
    return std::ranges::any_of(plan.inferences, [&](const InferencePlan &planned) {
        return std::ranges::any_of(planned.renders, isSame) &&
               signatureOf(planned) == signatureOf(inference.plan()) &&
               signatureOf(plan.sources[planned.source]) == signatureOf(inference.source()->plan());
    });
}

/* A job keeps its counts in memory, and its file does not start again with a new inference
 * pipeline. */
void refuseToLoseCounts(const PipelineSet &leaving, const PipelineSet &coming)
{
    const auto countsInMemory = [](const InferencePlan::ModelStage &modelStage) {
        return modelStage.counts() && !modelStage.countsFile();
    };
    for (const std::shared_ptr<InferencePipeline> &old : leaving.inferences) {
        const auto replacement =
            std::ranges::find(coming.inferences, old->source(), &InferencePipeline::source);
        if (replacement == coming.inferences.end() || old->pipeline().isDone() ||
            std::ranges::none_of(old->plan().modelStages, countsInMemory) ||
            (*replacement)->keepsCountsOf(*old))
            continue;
        const FlowConfig &flow = (*replacement)->plan().renders[0].flow;
        throw Error(ErrorKind::Settings,
                    "{}: this change would reset the counts of the flow '{}' in the middle of its "
                    "file. Stop the app, and run the job again.",
                    flow.place, flow.name);
    }
}

void refuseToRepeatJobs(const PipelineSet &leaving, const PipelineSet &coming)
{
    for (const std::shared_ptr<InputPipeline> &old : leaving.sources) {
        const InputConfig &before = old->plan().config;
        if (old->plan().endless || old->state() != InputPipeline::State::Playing)
            continue;
        for (const std::shared_ptr<InputPipeline> &source : coming.sources) {
            const InputConfig &after = source->plan().config;
            if (identityOf(*after.source) == identityOf(*before.source) &&
                after.members == before.members && !source->plan().live)
                throw Error(ErrorKind::Settings,
                            "{}: this change would start the input '{}' again, and repeat its "
                            "results. Stop the app, and run the job again.",
                            after.place, after.name);
        }
    }
}

void warnOfEndedInputs(const PipelineSet &coming, Console &console)
{
    for (const std::shared_ptr<RenderPipeline> &render : coming.renders) {
        if (render->tile()->source->state() == InputPipeline::State::Ended)
            console.say(Level::Warning,
                        fmt::format("The input of the flow '{}' has ended, so the change does not "
                                    "apply to what it has written.",
                                    render->plan().flow.name));
    }
}

Shared<InferencePipeline> unfinishedJobsIn(const PipelineSet &pipelines)
{
    Shared<InferencePipeline> jobs = pipelines.inferences;
    std::erase_if(jobs, [](const std::shared_ptr<InferencePipeline> &inference) {
        return inference->source()->plan().endless || inference->pipeline().isDone();
    });
    return jobs;
}

} // namespace

/* Stopping a pipeline lets go of the threads that wait to give it frames. */
FlowGraph::~FlowGraph()
{
    stops_.waitForAll();
    std::ranges::for_each(pipelines_.sinks, &OutputPipeline::abort);
    std::ranges::for_each(pipelines_.inferences, &InferencePipeline::stop);
    std::ranges::for_each(pipelines_.sources, &InputPipeline::stop);
    std::ranges::for_each(pipelines_.sources, &InputPipeline::join);
}

FlowGraph::Change FlowGraph::apply(const Plan &plan)
{
    lookForFailures();
    Broken broken;
    for (const std::shared_ptr<InferencePipeline> &inference : pipelines_.inferences) {
        for (const std::shared_ptr<RenderPipeline> &render : inference->renders()) {
            /* A job that ran again would repeat its results. */
            if (inference->source()->plan().endless ||
                (hasFailed(*inference, *render) && !hasUnchanged(plan, *inference, *render)))
                addFailedPipelines(*inference, *render, broken);
        }
    }
    Change done = change(plan, broken);
    reported_.clear();
    const std::vector<std::string> flows = flowNamesOf(pipelines_.renders);
    const auto isGone = [&](const auto &one) { return !std::ranges::count(flows, one.first); };
    std::erase_if(backOffs_, isGone);
    std::erase_if(problems_, isGone);
    return done;
}

FlowGraph::Change FlowGraph::change(const Plan &plan, const Broken &broken)
{
    const PipelineSet next = collectPipelines(plan, broken);
    const PipelineSet leaving = pipelines_.without(next);
    const PipelineSet coming = next.without(pipelines_);
    refuseToRepeatJobs(leaving, coming);
    refuseToLoseCounts(leaving, coming);
    warnOfEndedInputs(coming, context_.console);
    const JobPause pause(pipelines_, next, context_);
    Shared<InferencePipeline> stoppedJobs = unfinishedJobsIn(leaving);
    std::erase_if(stoppedJobs, [&](const std::shared_ptr<InferencePipeline> &job) {
        return std::ranges::count(next.sources, job->source()) > 0;
    });
    reportUnfinished(stoppedJobs);

    /* A sink ends with its last tile, so the new ones come before the old ones go. */
    std::vector<OutputPipeline::Tiles> tiles;
    for (const SinkPlan &sink : plan.sinks)
        tiles.emplace_back(sink.tiles.size());
    std::vector<InferencePipeline::RenderPipelines> renders(plan.inferences.size());
    auto render = next.renders.begin();
    for (size_t i = 0; i < plan.inferences.size(); i++) {
        for (const RenderPlan &planned : plan.inferences[i].renders) {
            if (planned.flow.output)
                tiles[*planned.flow.output][planned.tile] = (*render)->tile();
            renders[i].push_back(*render++);
        }
    }
    const std::vector<std::string> adjusted = adjust(plan, next, coming);
    for (size_t i = 0; i < plan.sinks.size(); i++)
        next.sinks[i]->arrange(tiles[i], plan.sinks[i], plan.title);

    /* A camera, a display and a spool each have one user at a time, so the old ones go first. */
    holdResultFiles(plan);
    backlogs_.hold(plan);
    for (const std::shared_ptr<InferencePipeline> &inference :
         allBut(pipelines_.inferences, leaving.inferences))
        inference->setRenders(allBut(inference->renders(), leaving.renders));
    for (const std::shared_ptr<InferencePipeline> &inference : coming.inferences) {
        for (const std::shared_ptr<InferencePipeline> &old : leaving.inferences)
            inference->takeOverFrom(*old);
    }
    Shutdown shutdown(leaving, false, stops_, context_);
    shutdown.drain();
    stopFailedPipelines();
    /* A service goes on, and what it has lost has been said. */
    if (!shutdown.stop() && std::ranges::none_of(plan.sources, &SourcePlan::endless))
        failed_ = true;
    failed_ = !pause.reportLosses() || failed_;
    backlogs_.keepOnly(plan, context_.console);
    for (const std::shared_ptr<InferencePipeline> &inference : leaving.inferences)
        reportFramesWithoutResults(*inference);

    carryFramesOver(leaving, next);
    pipelines_ = next;
    std::ranges::for_each(coming.renders, &RenderPipeline::start);
    std::ranges::for_each(coming.sinks, &OutputPipeline::start);
    for (size_t i = 0; i < plan.inferences.size(); i++)
        next.inferences[i]->setRenders(renders[i]);
    std::ranges::for_each(coming.inferences, &InferencePipeline::start);
    std::ranges::for_each(plan.inferences, noteFlowsOfCounts);
    std::ranges::for_each(coming.sources, &InputPipeline::start);
    for (const std::shared_ptr<OutputPipeline> &sink : coming.sinks)
        written_.insert(identityOf(*sink->plan().config.sink));
    for (const std::string &flow : flowNamesOf(coming.renders))
        backOffs_[flow].noteAttempt();
    context_.loop.wake();
    return {flowNamesOf(coming.renders), flowNamesOf(leaving.renders), adjusted,
            next.renders.size() - coming.renders.size() - adjusted.size()};
}

PipelineSet FlowGraph::collectPipelines(const Plan &plan, const Broken &broken)
{
    PipelineSet next;
    for (const SourcePlan &source : plan.sources) {
        const auto running =
            findRunning(pipelines_.sources, next.sources, source, [&](InputPipeline &one) {
                return one.plan().config.name == source.config.name && !broken.contains(&one);
            });
        next.sources.push_back(running ? running
                                       : std::make_shared<InputPipeline>(source, context_));
    }
    for (const InferencePlan &inference : plan.inferences) {
        const std::shared_ptr<InputPipeline> &source = next.sources[inference.source];
        const auto running = findRunning(
            pipelines_.inferences, next.inferences, inference, [&](InferencePipeline &one) {
                return one.source() == source && !broken.contains(&one) &&
                       !hasCountsToTakeOver(inference);
            });
        next.inferences.push_back(
            running ? running : std::make_shared<InferencePipeline>(inference, source, context_));
    }
    for (size_t i = 0; i < plan.sinks.size(); i++)
        next.sinks.push_back(sinkFor(plan, i, next, broken));
    for (size_t i = 0; i < plan.inferences.size(); i++) {
        const InferencePipeline &inference = *next.inferences[i];
        for (const RenderPlan &render : plan.inferences[i].renders) {
            const std::shared_ptr<OutputPipeline> sink =
                render.flow.output ? next.sinks[*render.flow.output] : nullptr;
            const auto running =
                findRunning(inference.renders(), next.renders, render, [&](RenderPipeline &one) {
                    return one.sink() == sink && !broken.contains(&one);
                });
            next.renders.push_back(running ? running
                                           : std::make_shared<RenderPipeline>(
                                                 render, inference.source(), sink, context_));
        }
    }
    return next;
}

/* One that has ended takes no more flows, so it is kept only if all of its flows are. */
std::shared_ptr<OutputPipeline> FlowGraph::sinkFor(const Plan &plan, size_t index,
                                                   const PipelineSet &next, const Broken &broken)
{
    const auto keepsItsFlows = [&](const OutputPipeline &sink) {
        for (size_t i = 0; i < plan.inferences.size(); i++) {
            for (const RenderPlan &render : plan.inferences[i].renders) {
                if (render.flow.output == index &&
                    !findRunning(next.inferences[i]->renders(), {}, render,
                                 [&](RenderPipeline &one) {
                                     return one.sink().get() == &sink && !broken.contains(&one);
                                 }))
                    return false;
            }
        }
        return true;
    };
    const SinkPlan &wanted = plan.sinks[index];
    if (auto running = findRunning(pipelines_.sinks, {}, wanted, [&](OutputPipeline &one) {
            return one.plan().config.name == wanted.config.name && !broken.contains(&one) &&
                   (!one.isFinishing() || keepsItsFlows(one));
        }))
        return running;
    /* A fragment that has been edited may still name the files that it has just written. */
    const bool edited =
        wanted.config.kind == SinkKind::Fragment &&
        std::ranges::any_of(pipelines_.sinks, [&](const std::shared_ptr<OutputPipeline> &one) {
            return one->plan().config.name == wanted.config.name;
        });
    return std::make_shared<OutputPipeline>(wanted,
                                            wanted.endless || keepsResultsOfJobs_ || edited ||
                                                written_.contains(identityOf(*wanted.config.sink)),
                                            context_);
}

/* Gives the pipelines that go on their new settings. Returns the flows for which any differ. */
std::vector<std::string> FlowGraph::adjust(const Plan &plan, const PipelineSet &next,
                                           const PipelineSet &coming)
{
    for (size_t i = 0; i < plan.sources.size(); i++)
        next.sources[i]->demand().setRate(plan.sources[i].wantedRate);
    std::vector<std::string> adjusted;
    auto render = next.renders.begin();
    for (size_t i = 0; i < plan.inferences.size(); i++) {
        const bool inferenceChanged = next.inferences[i]->adjust(plan.inferences[i]);
        for (const RenderPlan &planned : plan.inferences[i].renders) {
            if (((*render)->adjust(planned) || inferenceChanged) &&
                std::ranges::count(coming.renders, *render) == 0)
                adjusted.push_back(planned.flow.name);
            ++render;
        }
    }
    return adjusted;
}

void FlowGraph::carryFramesOver(const PipelineSet &leaving, const PipelineSet &next)
{
    for (const std::shared_ptr<RenderPipeline> &old : leaving.renders) {
        const std::string &name = old->plan().flow.name;
        const bool goesOn =
            std::ranges::any_of(next.renders, [&](const std::shared_ptr<RenderPipeline> &one) {
                return one->plan().flow.name == name && one->tile()->source == old->tile()->source;
            });
        if (goesOn)
            earlierFrames_[name] += old->flowStats().frames;
        else
            earlierFrames_.erase(name);
    }
}

/* A job on a file would otherwise empty what an endless input or an earlier inference pipeline has
 * written. */
void FlowGraph::holdResultFiles(const Plan &plan)
{
    const auto hold = [&](const InferencePlan &inference) {
        for (const std::string &file : inference.destinations) {
            std::error_code failed;
            if (!file.empty() && file != "-" && !BrokerAddress::isMeant(file) &&
                (isFile(file) || !std::filesystem::exists(file, failed)))
                resultFiles_[file] = LineWriter::hold(file);
        }
    };
    for (const std::shared_ptr<InferencePipeline> &inference : pipelines_.inferences)
        hold(inference->plan());
    for (const InferencePlan &inference : plan.inferences) {
        if (plan.sources[inference.source].endless || keepsResultsOfJobs_)
            hold(inference);
    }
}

/* A file that has been rotated away and deleted frees its space only once it is let go of. */
void FlowGraph::reopenResults()
{
    std::ranges::for_each(pipelines_.inferences, &InferencePipeline::reopenResults);
    for (auto &[file, held] : resultFiles_)
        held = isFile(file) ? LineWriter::hold(file) : UniqueFd();
}

void FlowGraph::resetCounts(const std::string &input)
{
    for (const std::shared_ptr<InferencePipeline> &inference : pipelines_.inferences) {
        if (input.empty() || inference->source()->plan().config.name == input)
            inference->resetCounts();
    }
}

void FlowGraph::finish()
{
    finishing_ = true;
    lookForFailures();
    const Shared<InferencePipeline> jobs = unfinishedJobsIn(pipelines_);
    backlogs_.keepOnly({}, context_.console);
    Shutdown shutdown(pipelines_, true, stops_, context_);
    shutdown.drain();
    lookForFailures();
    failed_ = !shutdown.stop() || failed_;
    for (const std::shared_ptr<InferencePipeline> &inference : pipelines_.inferences)
        reportFramesWithoutResults(*inference);
    reportUnfinished(jobs);
}

void FlowGraph::reportUnfinished(const Shared<InferencePipeline> &jobs)
{
    for (const std::shared_ptr<InferencePipeline> &inference : jobs) {
        const std::optional<double> share = inference->source()->progress();
        for (const std::shared_ptr<RenderPipeline> &render : inference->renders()) {
            if (hasFailed(*inference, *render))
                continue;
            context_.console.say(
                Level::Warning,
                fmt::format("The flow '{}' was stopped before the end of its input, after {} "
                            "frames{}.",
                            render->plan().flow.name,
                            earlierFrames_[render->plan().flow.name] + render->flowStats().frames,
                            share ? fmt::format(", at about {:.0f}%", *share * 100) : ""));
        }
    }
}

void FlowGraph::writeGraphs() const
{
    for (const std::shared_ptr<InferencePipeline> &inference : pipelines_.inferences)
        inference->pipeline().writeGraph();
    for (const std::shared_ptr<RenderPipeline> &render : pipelines_.renders) {
        if (render->pipeline())
            render->pipeline()->writeGraph();
    }
    for (const std::shared_ptr<OutputPipeline> &sink : pipelines_.sinks)
        sink->pipeline().writeGraph();
}

} // namespace nnpipe::app
