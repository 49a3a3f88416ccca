#pragma once

#include <map>

#include "app/plan/plan.h"
#include "app/status/console.h"
#include "publish/backlog.h"

namespace nnpipe::app {

/* Keeps the messages that wait for a broker, from an inference pipeline that stops to the one that
 * follows it. */
class Backlogs
{
public:
    /* Before any inference pipeline of the plan starts, and before those that it replaces stop. */
    void hold(const Plan &plan);
    /* Lets go of those that the plan has no stream for, and says what is lost with them. */
    void keepOnly(const Plan &plan, Console &console);
    /* Whether keepOnly() has discarded unsent messages of an input that is not endless. */
    bool hasFailedAJob() const { return failedAJob_; }

private:
    struct Stream {
        std::string broker;
        std::string name;
        bool endless = false;
    };
    using Held = std::map<std::shared_ptr<Backlog>, Stream>;

    static Held heldFor(const Plan &plan);

    Held held_;
    bool failedAJob_ = false;
};

} // namespace nnpipe::app
