#pragma once

#include <chrono>
#include <deque>
#include <optional>

namespace nnpipe::app {

/*
 * Decides which live frames may enter an inference pipeline, so that a result is never far behind
 * its frame however slow the models are. All times are on one clock. It is not thread-safe.
 */
class DelayLimit
{
public:
    using Time = std::chrono::nanoseconds;

    /* When some code began a frame, and how long it took for it. */
    struct Step {
        Time began;
        Time cost;
    };

    /* A frame that would come out later than this after its capture gives way to a newer one. */
    static constexpr std::chrono::seconds kLongestDelay{3};

    /* Whether the inference pipeline can take another frame without making it wait long for the
     * others. */
    bool hasRoom(Time now) const;
    /* When it has room again even if no frame leaves. Only while it has none. */
    Time latestRoom() const;
    bool isStale(Time captured, Time now) const;
    /* Whether a frame inside is dropped before the user's code, given that code's last step. */
    bool givesWayAt(const Step &last, Time captured, Time now) const;

    void enter(Time captured, Time now);
    /* Earlier frames that have not left were dropped on the way. */
    void leave(Time captured, Time now);
    void drop(Time captured);

private:
    struct Passage {
        Time captured;
        Time entered;
        /* How many frames were inside then, with this one. */
        int64_t queued;
    };

    std::deque<Passage> inside_;
    /* Of the last frame that left: its time inside, and that time for each frame of its queue. */
    Time transit_ = {};
    std::optional<Time> service_;
};

} // namespace nnpipe::app
