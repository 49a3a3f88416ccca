#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <stop_token>
#include <thread>

#include "base/unique_fd.h"

namespace nnpipe::app {

/*
 * Turns Ctrl-C and SIGTERM into a request to stop, SIGHUP into one to reload, and SIGUSR1 into one
 * to reset the counts. It has to be made before any other thread, since those inherit the signals'
 * mask.
 */
class Signals
{
public:
    using TimePoint = std::chrono::steady_clock::time_point;

    /* This long after a request to stop, the process is ended whatever it is doing. */
    static constexpr std::chrono::milliseconds kLongestStop{9500};

    Signals();
    ~Signals();

    std::stop_token token() const { return stop_.get_token(); }
    /* When a stop was requested, if one was. */
    std::optional<TimePoint> stopTime() const;
    /* True once for all that have come since the last call. */
    bool takeReload() { return reload_.exchange(false); }
    bool takeReset() { return reset_.exchange(false); }

    /* Ends the process if it is still there after that time, as when a driver hangs while closing.
     */
    void exitAfter(std::chrono::milliseconds timeout, int status);

private:
    void listen() noexcept;
    int millisecondsLeft() const;
    [[noreturn]] void giveUp() const;

    /* The descriptor of the terminal whose closing ends the app, if there is one. */
    const std::optional<int> terminal_;
    std::stop_source stop_;
    UniqueFd signals_;
    UniqueFd timer_;
    UniqueFd closing_;
    std::atomic<bool> reload_ = false;
    std::atomic<bool> reset_ = false;
    std::atomic<TimePoint> stopTime_ = TimePoint();
    /* Negative until the app's work is done. */
    std::atomic<int> status_ = -1;
    std::thread thread_;
};

} // namespace nnpipe::app
