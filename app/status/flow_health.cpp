#include "app/status/flow_health.h"

#include <algorithm>

#include <fmt/core.h>

namespace nnpipe::app {

namespace {

uint64_t restartsIn(const InferenceTotals &totals)
{
    uint64_t restarts = 0;
    for (const ModelStatus &model : totals.models)
        restarts += model.restarts;
    return restarts;
}

} // namespace

void FlowHealth::update(std::vector<Problem> found, const InferenceTotals &totals, bool hasVideo)
{
    /* A worker may be shared, and have been restarted before this flow began. */
    if (!lastResult_ && !waitingSince_)
        restarts_ = restartsIn(totals);
    /* A flow that is held up for another reason gives no results either. */
    if (const std::optional<Problem> silent =
            findSilentModel(totals, hasVideo && found.empty() && !totals.resultsBlocked))
        found.push_back(*silent);
    if (const std::optional<Problem> restarts = findRestarts(totals))
        found.push_back(*restarts);
    std::ranges::copy(totals.problems, std::back_inserter(found));

    for (Problem &problem : found) {
        const auto known = std::ranges::find(problems_, problem.part, &Problem::part);
        if (known != problems_.end())
            problem.since = known->since;
        else if (problem.since == WallClock::time_point())
            problem.since = WallClock::now();
    }
    problems_ = std::move(found);
}

bool FlowHealth::isModelDown() const
{
    return std::ranges::count(problems_, "model", &Problem::part) > 0 &&
           (hasCodeFailed_ || std::ranges::count(problems_, "worker", &Problem::part) > 0);
}

std::optional<Problem> FlowHealth::findSilentModel(const InferenceTotals &totals, bool hasVideo)
{
    using namespace std::chrono_literals;
    const bool advanced = std::exchange(withResults_, totals.withResults) < totals.withResults;
    hasCodeFailed_ |= std::exchange(codeFailures_, totals.codeFailures) < totals.codeFailures;
    if (advanced)
        lastResult_ = WallClock::now();
    if (advanced || !hasVideo || totals.models.empty()) {
        offered_ = totals.offered;
        hasCodeFailed_ = false;
        waitingSince_.reset();
    } else if (totals.offered != offered_ || totals.offered > totals.handed) {
        waitingSince_ = waitingSince_.value_or(Clock::now());
    }

    const InferenceTotals::Work &work = totals.work.inference;
    const std::chrono::duration<double, std::milli> usual(
        work.milliseconds / std::max(1.0, static_cast<double>(work.frames)));
    const Duration waited = Clock::now() - waitingSince_.value_or(Clock::now());
    if (waited < 2500ms + 3 * usual)
        return std::nullopt;
    const char *guess = totals.runsUserCode ? "The model, or your script or decoder, may hang."
                                            : "The model may hang.";
    return Problem{"model",
                   "Frames come, but get no result. " +
                       (totals.modelWarning.empty() ? guess : totals.modelWarning),
                   WallClock::now() - waited};
}

std::optional<Problem> FlowHealth::findRestarts(const InferenceTotals &totals)
{
    const uint64_t restarts = restartsIn(totals);
    if (std::exchange(restarts_, restarts) < restarts) {
        restartedAt_ = Clock::now();
        restartCause_ = totals.modelWarning;
    }
    if (!restartedAt_ || Clock::now() - *restartedAt_ > std::chrono::minutes(1))
        return std::nullopt;
    return Problem{"worker",
                   "It was restarted within the last minute." +
                       (restartCause_.empty() ? "" : " The warning was: " + restartCause_)};
}

} // namespace nnpipe::app
