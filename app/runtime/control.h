#pragma once

#include <atomic>
#include <optional>
#include <stop_token>

#include "app/runtime/main_loop.h"

namespace nnpipe::app {

/* How a running app is told to stop, reload or reset its counts. It is thread-safe. */
class Control
{
public:
    explicit Control(MainLoop &loop) : loop_(loop) {}

    MainLoop &loop() const { return loop_; }

    void requestStop()
    {
        Clock::time_point unset = kNever;
        stopTime_.compare_exchange_strong(unset, Clock::now());
        stop_.request_stop();
        loop_.wake();
    }

    void requestReload()
    {
        reload_ = true;
        loop_.wake();
    }

    void requestReset()
    {
        reset_ = true;
        loop_.wake();
    }

    std::stop_token token() const { return stop_.get_token(); }

    /* When a stop was first requested, if one was. */
    std::optional<Clock::time_point> stopTime() const
    {
        const Clock::time_point time = stopTime_;
        return time == kNever ? std::nullopt : std::optional(time);
    }

    /* True once for all requests since the last call. */
    bool takeReload() { return reload_.exchange(false); }
    bool takeReset() { return reset_.exchange(false); }

private:
    MainLoop &loop_;
    std::stop_source stop_;
    std::atomic<Clock::time_point> stopTime_ = kNever;
    std::atomic<bool> reload_ = false;
    std::atomic<bool> reset_ = false;
};

} // namespace nnpipe::app
