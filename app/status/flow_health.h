#pragma once

#include "app/runtime/clock.h"
#include "app/status/status.h"

namespace nnpipe::app {

/* Follows one flow's readings, to say what is wrong with it and since when. */
class FlowHealth
{
public:
    /* `found` is what is known to be wrong with its input or its pipelines. */
    void update(std::vector<Problem> found, const InferenceTotals &totals, bool hasVideo);

    const std::vector<Problem> &problems() const { return problems_; }
    /* Its frames get no results, and its worker is being restarted or the user's code fails. */
    bool isModelDown() const;
    std::optional<std::chrono::system_clock::time_point> lastResult() const { return lastResult_; }

private:
    using WallClock = std::chrono::system_clock;

    std::optional<Problem> findSilentModel(const InferenceTotals &totals, bool hasVideo);
    std::optional<Problem> findRestarts(const InferenceTotals &totals);

    std::vector<Problem> problems_;
    std::optional<WallClock::time_point> lastResult_;
    /* The readings of when results last came. */
    uint64_t withResults_ = 0;
    uint64_t offered_ = 0;
    /* Since when frames have come, and none has got a result. */
    std::optional<Clock::time_point> waitingSince_;
    uint64_t codeFailures_ = 0;
    /* Since results last came. */
    bool hasCodeFailed_ = false;
    uint64_t restarts_ = 0;
    std::optional<Clock::time_point> restartedAt_;
    std::string restartCause_;
};

} // namespace nnpipe::app
