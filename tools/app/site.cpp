/* How a site follows a plan. What it does about failures is in site_recovery.cpp. */

#include "app/site.h"

#include "app/job_pause.h"
#include "app/paths.h"
#include "app/shutdown.h"
#include "app/signature.h"
#include "core/broker_address.h"
#include "publish/line_writer.h"

namespace nnpipe::app {

namespace {

/* A running part that does what the plan says, suits, and is not taken yet. Null if none. */
template <typename Part, typename PartPlan, typename Suits>
std::shared_ptr<Part> findRunning(const Shared<Part> &running, const Shared<Part> &taken,
                                  const PartPlan &plan, Suits &&suits)
{
    const std::string wanted = signatureOf(plan);
    const auto found = std::ranges::find_if(running, [&](const std::shared_ptr<Part> &part) {
        return suits(*part) && std::ranges::count(taken, part) == 0 &&
               signatureOf(part->plan()) == wanted;
    });
    return found == running.end() ? nullptr : *found;
}

std::vector<std::string> flowNamesOf(const Shared<Branch> &branches)
{
    std::vector<std::string> names;
    for (const std::shared_ptr<Branch> &branch : branches)
        names.push_back(branch->plan().flow.name);
    return names;
}

/* Whether the plan has this flow just as it runs. */
bool hasUnchanged(const Plan &plan, const Stage &stage, const Branch &branch)
{
    const std::string output = branch.sink() ? signatureOf(branch.sink()->plan()) : "";
    const auto isSame = [&](const BranchPlan &planned) {
        return signatureOf(planned) == signatureOf(branch.plan()) &&
               (planned.flow.output ? signatureOf(plan.sinks[*planned.flow.output]) : "") == output;
    };
    return std::ranges::any_of(plan.stages, [&](const StagePlan &planned) {
        return std::ranges::any_of(planned.branches, isSame) &&
               signatureOf(planned) == signatureOf(stage.plan()) &&
               signatureOf(plan.sources[planned.source]) == signatureOf(stage.source()->plan());
    });
}

/* A job keeps its counts in memory, and its file does not start again with a new stage. */
void refuseToLoseCounts(const Parts &leaving, const Parts &coming)
{
    const auto countsInMemory = [](const StagePlan::Trio &trio) {
        return trio.counts && !trio.countsFile;
    };
    for (const std::shared_ptr<Stage> &old : leaving.stages) {
        const auto replacement = std::ranges::find(coming.stages, old->source(), &Stage::source);
        if (replacement == coming.stages.end() || old->pipeline().isDone() ||
            std::ranges::none_of(old->plan().trios, countsInMemory))
            continue;
        const FlowConfig &flow = (*replacement)->plan().branches[0].flow;
        throw Error(Fault::Settings,
                    "{}: this change would reset the counts of the flow '{}' in the middle of its "
                    "file. Stop the app, and run the job again.",
                    flow.place, flow.name);
    }
}

} // namespace

/* Stopping a part lets go of the threads that wait to give it frames. */
Site::~Site()
{
    stops_.waitForAll();
    std::ranges::for_each(parts_.sinks, &Sink::abort);
    std::ranges::for_each(parts_.stages, &Stage::stop);
    std::ranges::for_each(parts_.sources, &Source::stop);
    std::ranges::for_each(parts_.sources, &Source::join);
}

Site::Change Site::follow(const Plan &plan)
{
    lookForFailures();
    Broken broken;
    for (const std::shared_ptr<Stage> &stage : parts_.stages) {
        for (const std::shared_ptr<Branch> &branch : stage->branches()) {
            /* A job that ran again would repeat its results. */
            if (stage->source()->plan().endless ||
                (hasFailed(*stage, *branch) && !hasUnchanged(plan, *stage, *branch)))
                addFailedParts(*stage, *branch, broken);
        }
    }
    Change done = change(plan, broken);
    reported_.clear();
    const std::vector<std::string> flows = flowNamesOf(parts_.branches);
    std::erase_if(backOffs_,
                  [&](const auto &one) { return !std::ranges::count(flows, one.first); });
    return done;
}

Site::Change Site::change(const Plan &plan, const Broken &broken)
{
    const Parts next = gather(plan, broken);
    const Parts leaving = parts_.without(next);
    const Parts coming = next.without(parts_);
    refuseToLoseCounts(leaving, coming);
    const JobPause pause(parts_, next, context_);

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
            branches[i].push_back(*branch++);
        }
    }
    const std::vector<std::string> adjusted = adjust(plan, next, coming);
    for (size_t i = 0; i < plan.sinks.size(); i++)
        next.sinks[i]->arrange(tiles[i], plan.sinks[i], plan.title);

    /* A camera, a display and a spool each have one user at a time, so the old ones go first. */
    holdResultFiles(plan);
    backlogs_.hold(plan);
    for (const std::shared_ptr<Stage> &stage : allBut(parts_.stages, leaving.stages))
        stage->setBranches(allBut(stage->branches(), leaving.branches));
    Shutdown shutdown(leaving, false, stops_, context_);
    shutdown.drain();
    stopFailedParts();
    /* A service goes on, and what it has lost has been said. */
    if (!shutdown.stop() && std::ranges::none_of(plan.sources, &SourcePlan::endless))
        failed_ = true;
    failed_ = !pause.reportLosses() || failed_;
    backlogs_.keepOnly(plan, context_.console);
    for (const std::shared_ptr<Stage> &stage : leaving.stages)
        reportFramesWithoutResults(*stage);

    carryFramesOver(leaving, next);
    parts_ = next;
    std::ranges::for_each(coming.branches, &Branch::start);
    std::ranges::for_each(coming.sinks, &Sink::start);
    for (size_t i = 0; i < plan.stages.size(); i++)
        next.stages[i]->setBranches(branches[i]);
    std::ranges::for_each(coming.stages, &Stage::start);
    std::ranges::for_each(coming.sources, &Source::start);
    for (const std::shared_ptr<Sink> &sink : coming.sinks)
        written_.insert(identityOf(*sink->plan().config.sink));
    for (const std::string &flow : flowNamesOf(coming.branches))
        backOffs_[flow].noteAttempt();
    return {flowNamesOf(coming.branches), flowNamesOf(leaving.branches), adjusted,
            next.branches.size() - coming.branches.size() - adjusted.size()};
}

Parts Site::gather(const Plan &plan, const Broken &broken)
{
    Parts next;
    for (const SourcePlan &source : plan.sources) {
        const auto running = findRunning(parts_.sources, next.sources, source, [&](Source &one) {
            return one.plan().config.name == source.config.name && !broken.contains(&one);
        });
        next.sources.push_back(running ? running : std::make_shared<Source>(source, context_));
    }
    for (const StagePlan &stage : plan.stages) {
        const std::shared_ptr<Source> &source = next.sources[stage.source];
        const auto running = findRunning(parts_.stages, next.stages, stage, [&](Stage &one) {
            return one.source() == source && !broken.contains(&one);
        });
        next.stages.push_back(running ? running : std::make_shared<Stage>(stage, source, context_));
    }
    for (size_t i = 0; i < plan.sinks.size(); i++)
        next.sinks.push_back(sinkFor(plan, i, next, broken));
    for (size_t i = 0; i < plan.stages.size(); i++) {
        const Stage &stage = *next.stages[i];
        for (const BranchPlan &branch : plan.stages[i].branches) {
            const std::shared_ptr<Sink> sink =
                branch.flow.output ? next.sinks[*branch.flow.output] : nullptr;
            const auto running =
                findRunning(stage.branches(), next.branches, branch, [&](Branch &one) {
                    return one.sink() == sink && !broken.contains(&one);
                });
            next.branches.push_back(
                running ? running
                        : std::make_shared<Branch>(branch, stage.source(), sink, context_));
        }
    }
    return next;
}

/* One that has ended takes no more flows, so it is kept only if all of its flows are. */
std::shared_ptr<Sink> Site::sinkFor(const Plan &plan, size_t index, const Parts &next,
                                    const Broken &broken)
{
    const auto keepsItsFlows = [&](const Sink &sink) {
        for (size_t i = 0; i < plan.stages.size(); i++) {
            for (const BranchPlan &branch : plan.stages[i].branches) {
                if (branch.flow.output == index &&
                    !findRunning(next.stages[i]->branches(), {}, branch, [&](Branch &one) {
                        return one.sink().get() == &sink && !broken.contains(&one);
                    }))
                    return false;
            }
        }
        return true;
    };
    const SinkPlan &wanted = plan.sinks[index];
    if (auto running = findRunning(parts_.sinks, {}, wanted, [&](Sink &one) {
            return one.plan().config.name == wanted.config.name && !broken.contains(&one) &&
                   (!one.isFinishing() || keepsItsFlows(one));
        }))
        return running;
    /* A fragment that has been edited may still name the files that it has just written. */
    const bool edited = wanted.config.kind == SinkKind::Fragment &&
                        std::ranges::any_of(parts_.sinks, [&](const std::shared_ptr<Sink> &one) {
                            return one->plan().config.name == wanted.config.name;
                        });
    return std::make_shared<Sink>(
        wanted, wanted.endless || edited || written_.contains(identityOf(*wanted.config.sink)),
        context_);
}

/* Gives the parts that go on their new settings. Returns the flows for which any differ. */
std::vector<std::string> Site::adjust(const Plan &plan, const Parts &next, const Parts &coming)
{
    std::vector<std::string> adjusted;
    auto branch = next.branches.begin();
    for (size_t i = 0; i < plan.stages.size(); i++) {
        const bool stageChanged = next.stages[i]->adjust(plan.stages[i]);
        for (const BranchPlan &planned : plan.stages[i].branches) {
            if (((*branch)->adjust(planned) || stageChanged) &&
                std::ranges::count(coming.branches, *branch) == 0)
                adjusted.push_back(planned.flow.name);
            ++branch;
        }
    }
    return adjusted;
}

void Site::carryFramesOver(const Parts &leaving, const Parts &next)
{
    for (const std::shared_ptr<Branch> &old : leaving.branches) {
        const std::string &name = old->plan().flow.name;
        const bool goesOn =
            std::ranges::any_of(next.branches, [&](const std::shared_ptr<Branch> &one) {
                return one->plan().flow.name == name && one->tile()->source == old->tile()->source;
            });
        if (goesOn)
            earlierFrames_[name] += old->meter().frames;
        else
            earlierFrames_.erase(name);
    }
}

/* A job on a file would otherwise empty what an endless input or an earlier stage has written. */
void Site::holdResultFiles(const Plan &plan)
{
    const auto hold = [&](const StagePlan &stage) {
        for (const std::string &file : stage.destinations) {
            std::error_code failed;
            if (!file.empty() && file != "-" && !BrokerAddress::isMeant(file) &&
                (isFile(file) || !std::filesystem::exists(file, failed)))
                resultFiles_[file] = LineWriter::hold(file);
        }
    };
    for (const std::shared_ptr<Stage> &stage : parts_.stages)
        hold(stage->plan());
    for (const StagePlan &stage : plan.stages) {
        if (plan.sources[stage.source].endless)
            hold(stage);
    }
}

/* A file that has been rotated away and deleted frees its space only once it is let go of. */
void Site::reopenResults()
{
    std::ranges::for_each(parts_.stages, &Stage::reopenResults);
    for (auto &[file, held] : resultFiles_)
        held = isFile(file) ? LineWriter::hold(file) : UniqueFd();
}

void Site::resetCounts()
{
    std::ranges::for_each(parts_.stages, &Stage::resetCounts);
}

void Site::finish()
{
    finishing_ = true;
    lookForFailures();
    Shared<Stage> jobs = parts_.stages;
    std::erase_if(jobs, [](const std::shared_ptr<Stage> &stage) {
        return stage->source()->plan().endless || stage->pipeline().isDone();
    });
    backlogs_.keepOnly({}, context_.console);
    Shutdown shutdown(parts_, true, stops_, context_);
    shutdown.drain();
    lookForFailures();
    failed_ = !shutdown.stop() || failed_;
    for (const std::shared_ptr<Stage> &stage : parts_.stages)
        reportFramesWithoutResults(*stage);
    reportUnfinished(jobs);
}

void Site::reportUnfinished(const Shared<Stage> &jobs)
{
    for (const std::shared_ptr<Stage> &stage : jobs) {
        const std::optional<double> share = stage->source()->progress();
        for (const std::shared_ptr<Branch> &branch : stage->branches()) {
            if (hasFailed(*stage, *branch))
                continue;
            context_.console.say(
                Level::Warning,
                fmt::format("The flow '{}' was stopped before the end of its input, after {} "
                            "frames{}.",
                            branch->plan().flow.name,
                            earlierFrames_[branch->plan().flow.name] + branch->meter().frames,
                            share ? fmt::format(", at about {:.0f}%", *share * 100) : ""));
        }
    }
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
