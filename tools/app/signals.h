#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <thread>

#include "core/unique_fd.h"

namespace nnpipe::app {

/*
 * Turns Ctrl-C and SIGTERM into a request to stop, and SIGHUP into one to reload. It has to be made
 * before any other thread, since those inherit the signals' mask.
 */
class Signals
{
public:
    Signals();
    ~Signals();

    std::stop_token token() const { return stop_.get_token(); }
    /* True once for all that have come since the last call. */
    bool takeReload() { return reload_.exchange(false); }

    /* Ends the process if it is still there after that time, as when a driver hangs while closing.
     */
    void exitAfter(std::chrono::milliseconds patience, int status);

private:
    void listen() noexcept;

    /* The descriptor of the terminal whose closing ends the app, if there is one. */
    const std::optional<int> terminal_;
    std::stop_source stop_;
    UniqueFd signals_;
    UniqueFd timer_;
    UniqueFd closing_;
    std::atomic<bool> reload_ = false;
    std::atomic<int> status_ = 0;
    std::thread thread_;
};

} // namespace nnpipe::app
