/* What a site does about parts that fail. */

#include <poll.h>

#include "app/site.h"

namespace nnpipe::app {

namespace {

std::string explain(const OutputConfig &output, const Failure &failure)
{
    const char *remedy = "Run again with GST_DEBUG=3 for more.";
    if (failure.is(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT) ||
        (failure.is(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE) &&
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

bool hasSourceFailed(const Stage &stage)
{
    return stage.source()->state() == Source::State::Failed;
}

bool hasPartFailed(const Stage &stage, const Branch &branch)
{
    return hasSourceFailed(stage) || stage.pipeline().failure() || branch.hasFailed() ||
           (branch.sink() && branch.sink()->hasFailed());
}

/* An output has queued three frames before it shows whether it can take one. */
bool hasShownToWork(const Branch &branch)
{
    const uint64_t frames = branch.meter().frames;
    return frames > 3 || (frames > 0 && Clock::now() - branch.began() > BackOff::kLongestPause);
}

} // namespace

void Site::lookForFailures()
{
    stopFailedParts();
    for (const std::shared_ptr<Stage> &stage : parts_.stages) {
        for (const std::shared_ptr<Branch> &branch : stage->branches())
            watchFlow(*stage, *branch);
        if (stage->pipeline().hasEnded())
            reportFramesWithoutResults(*stage);
    }
    stops_.tidy();
}

void Site::stopFailedParts()
{
    for (const std::shared_ptr<Source> &source : parts_.sources) {
        if (const std::optional<std::string> failure = source->takeNewFailure())
            report(*failure);
    }
    for (const std::shared_ptr<Sink> &sink : parts_.sinks) {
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
        closedByViewer_ = closedByViewer_ || sink->wasClosed();
        stops_.begin(sink, &Sink::abort);
    }

    const auto hasJustFailed = [&](const Pipeline &pipeline, const FlowConfig &flow) {
        const std::optional<Failure> failure = pipeline.takeNewFailure();
        if (failure)
            report(
                fmt::format("{}: the flow '{}' failed. {}", flow.place, flow.name, failure->text));
        return failure.has_value();
    };
    for (const std::shared_ptr<Stage> &stage : parts_.stages) {
        if (hasJustFailed(stage->pipeline(), stage->plan().branches[0].flow))
            stops_.begin(stage, &Stage::stop);
    }
    for (const std::shared_ptr<Branch> &branch : parts_.branches) {
        if (branch->pipeline() && hasJustFailed(*branch->pipeline(), branch->plan().flow))
            stops_.begin(branch, &Branch::stop);
    }
}

void Site::reportFramesWithoutResults(Stage &stage)
{
    const uint64_t frames = stage.takeFramesWithoutResults();
    if (frames == 0)
        return;
    const FlowConfig &flow = stage.plan().branches[0].flow;
    report(fmt::format("{}: the flow '{}' has no result for {} of its frames, since a model's "
                       "worker or server was lost or stalled. Run it again{}.",
                       flow.place, flow.name, frames,
                       stage.source()->plan().endless
                           ? ""
                           : ", or give its input 'drop: false', so that it waits"));
    failed_ = true;
}

void Site::watchFlow(const Stage &stage, Branch &branch)
{
    const std::string &name = branch.plan().flow.name;
    const Source &source = *stage.source();
    BackOff &backOff = backOffs_[name];
    if (hasPartFailed(stage, branch)) {
        const bool recovers = canRecover(stage);
        failed_ = failed_ || !recovers;
        if (recovers)
            backOff.noteFailure(Clock::now());
        /* A file that fails has ended its stream, and the frames that it gave are still wanted. */
        if (stage.pipeline().failure() || branch.hasFailed() ||
            (hasSourceFailed(stage) && source.plan().endless))
            branch.leaveTile(!recovers);
        return;
    }

    const bool works = hasShownToWork(branch);
    hasWorked_ = hasWorked_ || (works && source.plan().endless);
    /* Results wait for a full disk, so frames alone do not show that it has room again. */
    if (!backOff.isFailing() || stage.unsent().lines > 0)
        return;
    /* A camera that is away shows nothing either way, and has a state of its own. */
    if ((works || source.state() == Source::State::Lost || stage.pipeline().hasEnded()) &&
        backOff.noteSuccess(Clock::now())) {
        context_.console.say(Level::Warning, fmt::format("The flow '{}' runs again.", name));
        reported_.clear();
    }
}

void Site::report(const std::string &failure)
{
    constexpr size_t kMostRemembered = 1000;
    if (reported_.size() > kMostRemembered)
        reported_.clear();
    if (reported_.insert(failure).second)
        context_.console.say(Level::Error, failure);
}

/* The reader of a pipe does not come back. */
bool Site::canRecover(const Stage &stage) const
{
    const Source &source = *stage.source();
    return !finishing_ && source.plan().endless && source.state() != Source::State::Ended &&
           !(std::ranges::count(stage.plan().destinations, "-") > 0 && isStandardOutputClosed());
}

bool Site::hasFailed(const Stage &stage, const Branch &branch) const
{
    const auto backOff = backOffs_.find(branch.plan().flow.name);
    return hasPartFailed(stage, branch) || (branch.sink() && branch.sink()->isStalled()) ||
           (backOff != backOffs_.end() && backOff->second.isFailing());
}

bool Site::haveFlowsEnded() const
{
    return std::ranges::all_of(parts_.stages, [&](const std::shared_ptr<Stage> &stage) {
        return std::ranges::all_of(stage->branches(), [&](const std::shared_ptr<Branch> &branch) {
            /* It is looked at once, since a part may fail between two looks. */
            const Pipeline *output = branch->sink() ? &branch->sink()->pipeline() : nullptr;
            const bool done = stage->pipeline().isDone();
            const bool ended =
                output ? output->failure() || (output->isDone() && (done || branch->hasFailed()))
                       : done;
            return hasPartFailed(*stage, *branch) && canRecover(*stage) ? !hasWorked_ : ended;
        });
    });
}

void Site::addFailedParts(const Stage &stage, const Branch &branch, Broken &broken)
{
    if (hasSourceFailed(stage))
        broken.insert(stage.source().get());
    if (stage.pipeline().failure())
        broken.insert(&stage);
    if (branch.hasFailed())
        broken.insert(&branch);
    /* One that is stuck is replaced only once it lets go, or each attempt would leave a thread. */
    if (const Sink *sink = branch.sink().get();
        sink && sink->hasFailed() && !stops_.isStopping(sink))
        broken.insert(sink);
}

Site::Retries Site::dueRetries()
{
    Retries due;
    for (const std::shared_ptr<Stage> &stage : parts_.stages) {
        for (const std::shared_ptr<Branch> &branch : stage->branches()) {
            const std::string &name = branch->plan().flow.name;
            if (!backOffs_[name].isDue(Clock::now()) || !canRecover(*stage))
                continue;
            if (stage->pipeline().failure() || hasSourceFailed(*stage))
                due.stages.insert(name);
            else
                due.outputs.insert(name);
        }
    }
    return due;
}

void Site::retry(const Plan &plan, const std::set<std::string> &flows, bool withStages)
{
    Broken broken;
    for (const std::shared_ptr<Stage> &stage : parts_.stages) {
        for (const std::shared_ptr<Branch> &branch : stage->branches()) {
            if (flows.contains(branch->plan().flow.name))
                addFailedParts(*stage, *branch, broken);
        }
        if (!withStages) {
            broken.erase(stage.get());
            broken.erase(stage->source().get());
        }
    }
    try {
        for (const std::string &flow : flows)
            backOffs_[flow].noteAttempt();
        change(plan, broken);
    } catch (const std::exception &error) {
        report(error.what());
    }
}

void Site::postpone(const std::string &flow, const std::string &reason)
{
    report(reason);
    backOffs_[flow].noteAttempt();
}

} // namespace nnpipe::app
