#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <optional>

#include "schedule/admission.h"

namespace nnpipe {

/*
 * Works out the latency that an element declares from the delays of its recent frames. It is
 * thread-safe. The methods that return a bool say whether the latency has changed.
 */
class LatencyEstimator
{
public:
    /* How long a frame was in the element. */
    bool recordDelay(Clock::duration delay);
    /* How long a frame is going to be there. */
    bool expectDelay(Clock::duration delay);
    /* No frame stays longer than this. The latency starts there, and comes down if it can. */
    void setCeiling(Clock::duration ceiling);
    void reset();

    Clock::duration latency() const;

private:
    struct State {
        uint64_t delays = 0;
        std::array<Clock::duration, 16> recentDelays = {};
        Clock::duration latency = {};
        /* What the latency is being lowered to. */
        std::optional<Clock::duration> goal;
        std::optional<Clock::duration> ceiling;
    };

    Clock::duration withMargin(Clock::duration delay) const;
    bool growFor(Clock::duration delay);

    mutable std::mutex mutex_;
    State state_;
};

} // namespace nnpipe
