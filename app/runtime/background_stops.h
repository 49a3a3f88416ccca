#pragma once

#include <future>
#include <map>

namespace nnpipe::app {

/*
 * Stops parts on threads of their own, so that one which hangs holds up neither the others nor the
 * main loop. It belongs to one thread, and its destructor waits for all.
 */
class BackgroundStops
{
public:
    /* The part is kept alive meanwhile. It does nothing for one that is being stopped. */
    template <typename Part>
    void begin(const std::shared_ptr<Part> &part, void (Part::*stop)())
    {
        if (!isStopping(part.get()))
            stops_.emplace(part.get(),
                           Stop{part, std::async(std::launch::async, stop, part.get())});
    }

    bool isStopping(const void *part)
    {
        const auto found = stops_.find(part);
        if (found != stops_.end() && !found->second.hasEnded())
            return true;
        stops_.erase(part);
        return false;
    }

    /* Lets go of the parts that have stopped. */
    void tidy()
    {
        std::erase_if(stops_, [](const auto &entry) { return entry.second.hasEnded(); });
    }

    void waitForAll() { stops_.clear(); }

private:
    struct Stop {
        std::shared_ptr<void> part;
        std::future<void> done;

        bool hasEnded() const
        {
            return done.wait_for(std::chrono::seconds()) == std::future_status::ready;
        }
    };

    std::map<const void *, Stop> stops_;
};

} // namespace nnpipe::app
