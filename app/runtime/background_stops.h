#pragma once

#include <map>

#include "app/runtime/async_task.h"

namespace nnpipe::app {

/*
 * Stops parts on threads of their own, so that one which hangs holds up neither the others nor the
 * main loop. It belongs to one thread, and its destructor waits for all.
 */
class BackgroundStops
{
public:
    explicit BackgroundStops(MainLoop &loop) : loop_(loop) {}

    /* The part is kept alive meanwhile. It does nothing for one that is being stopped. */
    template <typename Part>
    void begin(const std::shared_ptr<Part> &part, void (Part::*stop)())
    {
        if (!isStopping(part.get()))
            stops_.emplace(part.get(), Stop{part, {loop_, std::bind_front(stop, part.get())}});
    }

    bool isStopping(const void *part)
    {
        const auto found = stops_.find(part);
        if (found != stops_.end() && !found->second.task.isReady())
            return true;
        stops_.erase(part);
        return false;
    }

    /* Lets go of the parts that have stopped. */
    void tidy()
    {
        std::erase_if(stops_, [](const auto &entry) { return entry.second.task.isReady(); });
    }

    void waitForAll() { stops_.clear(); }

private:
    struct Stop {
        std::shared_ptr<void> part;
        AsyncTask<void> task;
    };

    MainLoop &loop_;
    std::map<const void *, Stop> stops_;
};

} // namespace nnpipe::app
