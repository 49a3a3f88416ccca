#pragma once

#include <mutex>
#include <string>

#include "app/runtime/clock.h"

namespace nnpipe::app {

/* The cause of the latest failure of something that is tried again and again. It is thread-safe. */
class RecentTrouble
{
public:
    void note(std::string cause)
    {
        const std::lock_guard lock(mutex_);
        cause_ = std::move(cause);
        notedAt_ = Clock::now();
    }

    /* Empty if there has been none for a minute. */
    std::string cause() const
    {
        const std::lock_guard lock(mutex_);
        return Clock::now() - notedAt_ < std::chrono::minutes(1) ? cause_ : "";
    }

private:
    mutable std::mutex mutex_;
    std::string cause_;
    Clock::time_point notedAt_;
};

} // namespace nnpipe::app
