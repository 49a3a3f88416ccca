#pragma once

#include <array>
#include <mutex>
#include <optional>

#include <gst/gst.h>

#include "schedule/admission.h"

namespace nnpipe {

/*
 * Times an element's frames, for its statistics and its latency. It is thread-safe. The methods
 * that return a bool say whether the latency to declare has changed.
 */
class TimingStats
{
public:
    void recordWork(Clock::duration work);
    /* How long a frame was in the element. */
    bool recordDelay(Clock::duration delay);
    /* How long a frame is going to be there. */
    bool expectDelay(Clock::duration delay);
    /* No frame stays longer than this. The latency starts there, and comes down if it can. */
    void setCeiling(Clock::duration ceiling);
    void reset();

    GstClockTime latency() const;
    void fill(GstStructure *stats) const;

private:
    struct Totals {
        uint64_t frames = 0;
        Clock::duration work = {};
        Clock::duration longest = {};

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
    Totals totals_;
};

} // namespace nnpipe
