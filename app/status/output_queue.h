#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>
#include <thread>

#include "app/runtime/clock.h"

namespace nnpipe::app {

/*
 * Writes text to a standard stream from a thread of its own, so that a pipe which nobody reads
 * holds up neither video nor a stop. Beyond a megabyte, text is dropped. It is thread-safe.
 */
class OutputQueue
{
public:
    explicit OutputQueue(int descriptor) : descriptor_(descriptor) {}
    /* Waits until all is written. */
    ~OutputQueue() = default;

    void put(std::string text);
    bool isEmpty() const;
    void waitUntilEmpty(Clock::time_point deadline, const std::stop_token &stop) const;

private:
    void work(const std::stop_token &stop) noexcept;

    const int descriptor_;
    /* Guards the members below it. The first text stays in the queue while it is written. */
    mutable std::mutex mutex_;
    std::condition_variable_any added_;
    mutable std::condition_variable_any written_;
    std::deque<std::string> texts_;
    size_t bytes_ = 0;
    /* It starts with the first text. */
    std::jthread thread_;
};

} // namespace nnpipe::app
