#pragma once

#include "app/config/shard.h"
#include "app/events/event_log.h"
#include "app/runtime/context.h"
#include "app/status/status.h"

namespace nnpipe::app {

/* What the app leaves for the server, so that a request never touches a pipeline. It is
 * thread-safe. */
class StatusStore
{
public:
    explicit StatusStore(const Shard &shard) : shard_(shard) {}

    void post(AppStatus status)
    {
        auto shared = std::make_shared<const AppStatus>(std::move(status));
        const std::lock_guard lock(mutex_);
        status_.swap(shared);
        postedAt_ = Clock::now();
    }

    std::shared_ptr<const AppStatus> status() const
    {
        const std::lock_guard lock(mutex_);
        return status_;
    }

    /* Before the first post the models are loading, which has time limits of its own. */
    bool isAlive() const
    {
        /* A reload may wait 9 s for the flows that it stops. */
        constexpr std::chrono::seconds kLongestQuiet(60);
        const std::lock_guard lock(mutex_);
        return !postedAt_ || Clock::now() - *postedAt_ < kLongestQuiet;
    }

    const Shard &shard() const { return shard_; }
    EventLog &events() { return events_; }
    const EventLog &events() const { return events_; }

private:
    const Shard shard_;
    EventLog events_;

    /* Guards the members below it. */
    mutable std::mutex mutex_;
    std::shared_ptr<const AppStatus> status_ = std::make_shared<const AppStatus>();
    std::optional<Clock::time_point> postedAt_;
};

} // namespace nnpipe::app
