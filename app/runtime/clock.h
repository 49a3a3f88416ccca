#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace nnpipe::app {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::nanoseconds;

/* As a deadline, it means that there is none. */
constexpr Clock::time_point kNever = Clock::time_point::max();

inline double secondsIn(Duration duration)
{
    return std::chrono::duration<double>(duration).count();
}

/* It returns early if a stop is requested. */
inline void sleepUntil(Clock::time_point until, const std::stop_token &stop)
{
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_until(lock, stop, until, [] { return false; });
}

} // namespace nnpipe::app
