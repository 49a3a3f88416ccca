#include "app/application.h"

#include <algorithm>

#include "core/text.h"

namespace nnpipe::app {

namespace {

using namespace std::chrono_literals;

/* After a stop, frames in the models get this long. The rest of 2 s is for the files. */
constexpr Duration kLongestDrain = 500ms;
constexpr Duration kLongestFinish = 10s;
constexpr Duration kPollPeriod = 20ms;

bool isDone(const Pipeline &pipeline)
{
    return pipeline.hasEnded() || pipeline.failure();
}

std::string explain(const OutputConfig &output, const Failure &failure)
{
    const char *remedy = "Run again with GST_DEBUG=3 for more.";
    if (failure.is(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT) ||
        (failure.is(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE) &&
         !output.sink->starts_with("remote")))
        remedy = "What was written so far is kept. Free some space, or write to another place.";
    else if (output.kind == SinkKind::Kms)
        remedy = "Stop any desktop that holds the display, and check 'connector'.";
    return fmt::format("{}: the output '{}' failed. {} {}", output.sink.origin(), output.name,
                       failure.text, remedy);
}

} // namespace

Application::Application(const Plan &plan, Context &context) : context_(context)
{
    for (const SourcePlan &source : plan.sources)
        sources_.emplace_back(source, context);
    for (const SinkPlan &sink : plan.sinks)
        sinks_.emplace_back(sink, plan.title, context);
    for (const StagePlan &stage : plan.stages)
        stages_.emplace_back(stage, sources_[stage.source], sinks_, context);
}

/* Stopping a part lets go of the threads that wait to give it frames. */
Application::~Application()
{
    for (Sink &sink : sinks_)
        sink.abort();
    for (Stage &stage : stages_)
        stage.stop();
    for (Source &source : sources_)
        source.stop();
    for (Source &source : sources_)
        source.join();
}

bool Application::run(const std::stop_token &stop, Reporter::Style style)
{
    start();
    reporter_ = std::make_unique<Reporter>(stages_, sinks_, context_, style);
    bool drawn = !context_.writesGraphs;
    const auto drawGraphs = [&] {
        for (const Stage &stage : stages_)
            stage.pipeline().writeGraph();
        for (const Sink &sink : sinks_)
            sink.pipeline().writeGraph();
        drawn = true;
    };

    for (lookForFailures(); !stop.stop_requested() && !isOver(); lookForFailures()) {
        std::this_thread::sleep_for(kPollPeriod);
        reporter_->update();
        /* By then the formats have been agreed. */
        if (!drawn && Clock::now() - context_.began > 2s)
            drawGraphs();
    }
    if (!drawn)
        drawGraphs();
    finish();
    return !failed_ && std::ranges::count(sources_, Source::State::Failed, &Source::state) == 0;
}

void Application::start()
{
    for (Stage &stage : stages_)
        stage.start();
    context_.began = Clock::now();
    for (Sink &sink : sinks_)
        sink.start();
    for (Source &source : sources_)
        source.start();
}

void Application::lookForFailures()
{
    const auto newFailureOf = [&](const Pipeline &pipeline) {
        const std::optional<Failure> failure = pipeline.failure();
        return failure && stopped_.insert(&pipeline).second ? failure : std::nullopt;
    };
    for (Sink &sink : sinks_) {
        const std::optional<Failure> failure = newFailureOf(sink.pipeline());
        if (!failure)
            continue;
        sink.abort();
        if (sink.hasFailed()) {
            context_.console.say(Level::Error, explain(sink.plan().config, *failure));
            failed_ = true;
        } else {
            closedByViewer_ = closedByViewer_ || sink.wasClosed();
        }
    }
    for (Stage &stage : stages_) {
        if (const std::optional<Failure> failure = newFailureOf(stage.pipeline())) {
            const FlowConfig &flow = stage.plan().branches[0].flow;
            context_.console.say(Level::Error, fmt::format("{}: the flow '{}' failed. {}",
                                                           flow.place, flow.name, failure->text));
            failed_ = true;
            stage.stop();
        }
    }
}

bool Application::isOver() const
{
    const auto isFlowOver = [&](const Stage &stage, const BranchPlan &branch) {
        if (!branch.flow.output)
            return isDone(stage.pipeline());
        const Pipeline &output = sinks_[*branch.flow.output].pipeline();
        return output.failure() || (isDone(output) && isDone(stage.pipeline()));
    };
    return closedByViewer_ || std::ranges::all_of(stages_, [&](const Stage &stage) {
               return std::ranges::all_of(stage.plan().branches, [&](const BranchPlan &branch) {
                   return isFlowOver(stage, branch);
               });
           });
}

void Application::finish()
{
    for (Source &source : sources_)
        source.stop();
    const auto sinksAreDone = [&] {
        return std::ranges::all_of(sinks_,
                                   [](const Sink &sink) { return isDone(sink.pipeline()); });
    };
    waitFor(kLongestDrain, [&] {
        return sinksAreDone() && std::ranges::all_of(stages_, [](const Stage &stage) {
                   return isDone(stage.pipeline());
               });
    });
    for (Sink &sink : sinks_)
        sink.finish();
    waitFor(kLongestFinish, sinksAreDone);

    for (Sink &sink : sinks_) {
        const OutputConfig &output = sink.plan().config;
        if (!isDone(sink.pipeline())) {
            context_.console.say(Level::Error,
                                 explain(output, {fmt::format("It did not finish within {} s.",
                                                              kLongestFinish / 1s)}));
            failed_ = true;
        }
        sink.abort();
    }
    for (Stage &stage : stages_)
        stage.stop();
}

void Application::waitFor(Duration longest, const std::function<bool()> &done)
{
    for (const Clock::time_point until = Clock::now() + longest; !done() && Clock::now() < until;)
        std::this_thread::sleep_for(kPollPeriod / 4);
    lookForFailures();
}

} // namespace nnpipe::app
