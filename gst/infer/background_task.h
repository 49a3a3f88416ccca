#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace nnpipe {

/* Runs a function on a thread of its own whenever it is asked to. It is thread-safe. */
class BackgroundTask
{
public:
    /* The function must not throw. Its token says that the result is no longer wanted. */
    using Function = std::function<void(const std::stop_token &)>;

    explicit BackgroundTask(Function function) : function_(std::move(function)) {}
    ~BackgroundTask() { disable(); }

    /* Cancels a run in progress, and runs again as soon as it is enabled. */
    void request();
    void enable();
    /* Cancels a run in progress, waits for it, and forgets any request. */
    void disable();

private:
    void launch();
    void serve();

    const Function function_;

    /* Guards the members below it. It is not held while the function runs. */
    std::mutex mutex_;
    std::condition_variable changed_;
    bool enabled_ = false;
    bool requested_ = false;
    std::stop_source current_;
    /* Started by the first request. */
    std::thread thread_;
};

} // namespace nnpipe
