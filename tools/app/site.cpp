#include "app/site.h"

#include <algorithm>

#include "app/paths.h"
#include "app/signature.h"
#include "core/broker_address.h"
#include "core/text.h"
#include "publish/line_writer.h"

namespace nnpipe::app {

namespace {

using namespace std::chrono_literals;

/* After a stop, frames in the models get this long. The rest of 2 s is for the files. */
constexpr Duration kLongestDrain = 500ms;
constexpr Duration kLongestFinish = 10s;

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

template <typename Part>
using Shared = std::vector<std::shared_ptr<Part>>;

/* A running part that does what the plan says, suits, and is not taken yet. Null if none. */
template <typename Part, typename PartPlan, typename Suits>
std::shared_ptr<Part> findRunning(const Shared<Part> &running, const Shared<Part> &taken,
                                  const PartPlan &plan, Suits &&suits)
{
    const std::string wanted = signatureOf(plan);
    const auto found = std::ranges::find_if(running, [&](const std::shared_ptr<Part> &part) {
        return std::ranges::count(taken, part) == 0 && suits(*part) &&
               signatureOf(part->plan()) == wanted;
    });
    return found == running.end() ? nullptr : *found;
}

template <typename Part>
Shared<Part> allBut(Shared<Part> parts, const Shared<Part> &others)
{
    std::erase_if(parts, [&](const auto &part) { return std::ranges::count(others, part) > 0; });
    return parts;
}

template <typename Part>
bool areDone(const Shared<Part> &parts)
{
    return std::ranges::all_of(parts, [](const auto &part) { return part->pipeline().isDone(); });
}

std::vector<std::string> flowNamesOf(const Shared<Branch> &branches)
{
    std::vector<std::string> names;
    for (const std::shared_ptr<Branch> &branch : branches)
        names.push_back(branch->plan().flow.name);
    return names;
}

} // namespace

Site::Parts Site::Parts::without(const Parts &others) const
{
    return {allBut(sources, others.sources), allBut(sinks, others.sinks),
            allBut(stages, others.stages), allBut(branches, others.branches)};
}

/* Stopping a part lets go of the threads that wait to give it frames. */
Site::~Site()
{
    std::ranges::for_each(parts_.sinks, &Sink::abort);
    std::ranges::for_each(parts_.stages, &Stage::stop);
    std::ranges::for_each(parts_.sources, &Source::stop);
    std::ranges::for_each(parts_.sources, &Source::join);
}

Site::Change Site::follow(const Plan &plan)
{
    const Parts next = gather(plan);
    const Parts leaving = parts_.without(next);
    const Parts coming = next.without(parts_);

    /* A sink ends with its last tile, so the new ones come before the old ones go. */
    std::vector<Sink::Tiles> tiles;
    for (const SinkPlan &sink : plan.sinks)
        tiles.emplace_back(sink.tiles.size());
    std::vector<Stage::Branches> branches(plan.stages.size());
    auto branch = next.branches.begin();
    for (size_t i = 0; i < plan.stages.size(); i++) {
        for (const BranchPlan &planned : plan.stages[i].branches) {
            if (planned.flow.output)
                tiles[*planned.flow.output][planned.tile] = (*branch)->tile();
            (*branch)->resize(planned);
            branches[i].push_back(*branch++);
        }
    }
    for (size_t i = 0; i < plan.sinks.size(); i++)
        next.sinks[i]->arrange(tiles[i], plan.sinks[i], plan.title);

    /* A camera, a display and a spool each have one user at a time, so the old ones go first. */
    holdResultFiles();
    for (const std::shared_ptr<Stage> &stage : allBut(parts_.stages, leaving.stages))
        stage->setBranches(allBut(stage->branches(), leaving.branches));
    retire(leaving, {});
    std::ranges::for_each(leaving.sources, &Source::join);

    parts_ = next;
    std::ranges::for_each(coming.branches, &Branch::start);
    std::ranges::for_each(coming.sinks, &Sink::start);
    for (size_t i = 0; i < plan.stages.size(); i++)
        next.stages[i]->setBranches(branches[i]);
    std::ranges::for_each(coming.stages, &Stage::start);
    std::ranges::for_each(coming.sources, &Source::start);
    for (const std::shared_ptr<Sink> &sink : coming.sinks) {
        if (sink->plan().config.kind == SinkKind::Recording)
            recordings_.insert(identityOf(*sink->plan().config.sink));
    }
    return {flowNamesOf(coming.branches), flowNamesOf(leaving.branches),
            next.branches.size() - coming.branches.size()};
}

Site::Parts Site::gather(const Plan &plan)
{
    Parts next;
    for (const SourcePlan &source : plan.sources) {
        const auto running = findRunning(parts_.sources, next.sources, source, [](Source &one) {
            return one.state() != Source::State::Failed;
        });
        next.sources.push_back(running ? running : std::make_shared<Source>(source, context_));
    }
    for (const SinkPlan &sink : plan.sinks)
        next.sinks.push_back(sinkFor(sink));
    for (const StagePlan &stage : plan.stages) {
        const std::shared_ptr<Source> &source = next.sources[stage.source];
        const auto running = findRunning(parts_.stages, next.stages, stage, [&](Stage &one) {
            return one.source() == source && !one.pipeline().failure();
        });
        next.stages.push_back(running ? running : std::make_shared<Stage>(stage, source, context_));
        gatherBranches(stage, *next.stages.back(), next);
    }
    return next;
}

/* A recording that has ended stays as it is, and takes no more flows. */
std::shared_ptr<Sink> Site::sinkFor(const SinkPlan &plan)
{
    const OutputConfig &output = plan.config;
    const bool records = output.kind == SinkKind::Recording;
    if (auto running = findRunning(parts_.sinks, {}, plan,
                                   [&](Sink &one) { return records || !one.isFinishing(); }))
        return running;
    if (records && recordings_.contains(identityOf(*output.sink)))
        throw Error(Fault::Output,
                    "{}: the output '{}' would start again, and overwrite what it has recorded. "
                    "Name another file.",
                    output.sink.origin(), output.name);
    return std::make_shared<Sink>(plan, context_);
}

void Site::gatherBranches(const StagePlan &plan, const Stage &stage, Parts &next)
{
    for (const BranchPlan &branch : plan.branches) {
        const std::shared_ptr<Sink> sink =
            branch.flow.output ? next.sinks[*branch.flow.output] : nullptr;
        const auto running = findRunning(stage.branches(), next.branches, branch, [&](Branch &one) {
            return one.sink() == sink && !one.hasFailed();
        });
        if (!running && sink && sink->isFinishing())
            throw Error(Fault::Output,
                        "{}: the recording of the flow '{}' has ended, and would be overwritten. "
                        "Name another file.",
                        branch.flow.place, branch.flow.name);
        next.branches.push_back(
            running ? running : std::make_shared<Branch>(branch, stage.source(), sink, context_));
    }
}

/* An element that starts would otherwise empty the file of the one that it replaces. */
void Site::holdResultFiles()
{
    for (const std::shared_ptr<Stage> &stage : parts_.stages) {
        for (const std::string &file : stage->plan().destinations) {
            if (isFile(file) && !resultFiles_.contains(file))
                resultFiles_.emplace(file, LineWriter::hold(file));
        }
    }
}

void Site::finish()
{
    retire(parts_, kLongestDelivery);
}

void Site::retire(const Parts &parts, Duration delivery)
{
    std::ranges::for_each(parts.sources, &Source::stop);
    std::ranges::for_each(parts.stages, &Stage::leaveSource);
    for (const std::shared_ptr<Branch> &branch : parts.branches) {
        const auto feeds = [&](const auto &stage) {
            return std::ranges::count(stage->branches(), branch) > 0;
        };
        if (std::ranges::none_of(parts.stages, feeds))
            branch->end();
    }
    const Clock::time_point began = Clock::now();
    waitFor(kLongestDrain, [&] { return areDone(parts.sinks) && areDone(parts.stages); });
    std::ranges::for_each(parts.sinks, &Sink::finish);
    waitFor(kLongestFinish, [&] { return areDone(parts.sinks); });

    Shared<Stage> publishing = parts.stages;
    std::erase_if(publishing, [](const auto &stage) {
        return std::ranges::none_of(stage->plan().destinations, BrokerAddress::isMeant);
    });
    waitFor(began + kLongestDrain + delivery - Clock::now(), [&] { return areDone(publishing); });

    for (const std::shared_ptr<Sink> &sink : parts.sinks) {
        if (!sink->pipeline().isDone()) {
            context_.console.say(
                Level::Error,
                explain(sink->plan().config,
                        {fmt::format("It did not finish within {} s.", kLongestFinish / 1s)}));
            failed_ = true;
        }
        sink->abort();
    }
    for (const std::shared_ptr<Branch> &branch : parts.branches)
        branch->stop(false);
    std::ranges::for_each(parts.stages, &Stage::stop);
}

void Site::waitFor(Duration longest, const std::function<bool()> &done)
{
    for (const Clock::time_point until = Clock::now() + longest; !done() && Clock::now() < until;)
        std::this_thread::sleep_for(5ms);
    lookForFailures();
}

void Site::lookForFailures()
{
    for (const std::shared_ptr<Sink> &sink : parts_.sinks) {
        const std::optional<Failure> failure = sink->pipeline().takeNewFailure();
        if (!failure)
            continue;
        sink->abort();
        if (sink->hasFailed()) {
            context_.console.say(Level::Error, explain(sink->plan().config, *failure));
            failed_ = true;
        } else {
            closedByViewer_ = closedByViewer_ || sink->wasClosed();
        }
    }

    const auto hasJustFailed = [&](const Pipeline &pipeline, const FlowConfig &flow) {
        const std::optional<Failure> failure = pipeline.takeNewFailure();
        if (failure)
            context_.console.say(Level::Error, fmt::format("{}: the flow '{}' failed. {}",
                                                           flow.place, flow.name, failure->text));
        failed_ = failed_ || failure;
        return failure.has_value();
    };
    for (const std::shared_ptr<Stage> &stage : parts_.stages) {
        if (hasJustFailed(stage->pipeline(), stage->plan().branches[0].flow))
            stage->stop();
    }
    for (const std::shared_ptr<Branch> &branch : parts_.branches) {
        if (branch->pipeline() && hasJustFailed(*branch->pipeline(), branch->plan().flow))
            branch->stop(true);
    }
    failed_ = failed_ || std::ranges::count(parts_.sources, Source::State::Failed, &Source::state);
}

bool Site::haveFlowsEnded() const
{
    return std::ranges::all_of(parts_.stages, [](const std::shared_ptr<Stage> &stage) {
        return std::ranges::all_of(stage->branches(), [&](const std::shared_ptr<Branch> &branch) {
            const bool done = stage->pipeline().isDone();
            if (!branch->sink())
                return done;
            const Pipeline &output = branch->sink()->pipeline();
            return output.failure() || (output.isDone() && (done || branch->hasFailed()));
        });
    });
}

void Site::writeGraphs() const
{
    for (const std::shared_ptr<Stage> &stage : parts_.stages)
        stage->pipeline().writeGraph();
    for (const std::shared_ptr<Branch> &branch : parts_.branches) {
        if (branch->pipeline())
            branch->pipeline()->writeGraph();
    }
    for (const std::shared_ptr<Sink> &sink : parts_.sinks)
        sink->pipeline().writeGraph();
}

} // namespace nnpipe::app
