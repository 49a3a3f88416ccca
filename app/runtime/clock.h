#pragma once

#include <chrono>

namespace nnpipe::app {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::nanoseconds;

/* As a deadline, it means that there is none. */
constexpr Clock::time_point kNever = Clock::time_point::max();

inline double secondsIn(Duration duration)
{
    return std::chrono::duration<double>(duration).count();
}

} // namespace nnpipe::app
