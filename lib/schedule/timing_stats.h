#pragma once

#include <cstdint>
#include <mutex>

#include "schedule/admission.h"

namespace nnpipe {

/* Counts an element's frames and the time that it worked on them. It is thread-safe. */
class TimingStats
{
public:
    struct Totals {
        uint64_t frames = 0;
        Clock::duration work = {};
        Clock::duration longest = {};
    };

    void record(Clock::duration work);
    void reset();
    Totals totals() const;

private:
    mutable std::mutex mutex_;
    Totals totals_;
};

inline double inMilliseconds(Clock::duration duration)
{
    return std::chrono::duration<double, std::milli>(duration).count();
}

} // namespace nnpipe
