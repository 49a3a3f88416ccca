#pragma once

#include <array>
#include <chrono>
#include <mutex>

#include <gst/gst.h>

namespace nnpipe {

using Clock = std::chrono::steady_clock;

/* Times an element's frames, for its statistics and its latency. It is thread-safe. */
class Meter
{
public:
    /*
     * `work` is the time spent on a frame, and `delay` is how long it was in the element. Returns
     * true if the latency to declare has changed.
     */
    bool record(Clock::duration work, Clock::duration delay);
    void reset();

    GstClockTime latency() const;
    void fill(GstStructure *stats) const;

private:
    struct Totals {
        uint64_t frames = 0;
        Clock::duration work = {};
        Clock::duration longest = {};
        Clock::duration latency = {};
        std::array<Clock::duration, 16> recentDelays = {};
    };

    mutable std::mutex mutex_;
    Totals totals_;
};

} // namespace nnpipe
