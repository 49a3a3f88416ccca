#pragma once

#include <deque>
#include <mutex>

#include "core/results.h"

namespace nnpipe::app {

/* The latest events of all flows. It is thread-safe. */
class EventLog
{
public:
    struct Entry {
        FrameIdentity frame;
        Event event;
    };

    void add(const FrameResults &results)
    {
        constexpr size_t kMostEntries = 50;
        const std::lock_guard lock(mutex_);
        for (const Event &event : results.events)
            entries_.push_front({results.identity, event});
        entries_.resize(std::min(entries_.size(), kMostEntries));
    }

    /* Newest first. */
    std::deque<Entry> recent() const
    {
        const std::lock_guard lock(mutex_);
        return entries_;
    }

private:
    mutable std::mutex mutex_;
    std::deque<Entry> entries_;
};

} // namespace nnpipe::app
