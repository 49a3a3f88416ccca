#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <thread>

#include "app/runtime/control.h"
#include "base/unique_fd.h"

namespace nnpipe::app {

/*
 * Turns Ctrl-C and SIGTERM into a request to stop, SIGHUP into one to reload, and SIGUSR1 into one
 * to reset the counts. They are read on a thread of its own and not by the main loop, so that a
 * stop is bounded even if that loop hangs. It has to be made before any other thread, since those
 * inherit the signals' mask.
 */
class Signals
{
public:
    /* This long after a request to stop, the process is ended whatever it is doing. */
    static constexpr std::chrono::milliseconds kLongestStop{9500};

    explicit Signals(Control &control);
    ~Signals();

    /* Ends the process if it is still there after that time, as when a driver hangs while closing.
     */
    void exitAfter(std::chrono::milliseconds timeout, int status);

private:
    void listen() noexcept;
    int millisecondsLeft() const;
    [[noreturn]] void giveUp() const;

    /* The descriptor of the terminal whose closing ends the app, if there is one. */
    const std::optional<int> terminal_;
    Control &control_;
    UniqueFd signals_;
    UniqueFd timer_;
    UniqueFd closing_;
    /* Negative until the app's work is done. */
    std::atomic<int> status_ = -1;
    std::thread thread_;
};

} // namespace nnpipe::app
