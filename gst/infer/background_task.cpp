#include "gst/infer/background_task.h"

#include <pthread.h>

namespace nnpipe {

void BackgroundTask::request()
{
    const std::lock_guard lock(mutex_);
    requested_ = true;
    current_.request_stop();
    launch();
}

void BackgroundTask::enable()
{
    const std::lock_guard lock(mutex_);
    enabled_ = true;
    launch();
}

void BackgroundTask::disable()
{
    std::unique_lock lock(mutex_);
    enabled_ = requested_ = false;
    current_.request_stop();
    changed_.notify_all();
    std::thread ending = std::move(thread_);
    lock.unlock();
    if (ending.joinable())
        ending.join();
}

/* The caller holds the mutex. */
void BackgroundTask::launch()
{
    if (enabled_ && requested_ && !thread_.joinable())
        thread_ = std::thread([this] { serve(); });
    changed_.notify_all();
}

void BackgroundTask::serve()
{
    pthread_setname_np(pthread_self(), "nninfer:load");
    std::unique_lock lock(mutex_);
    for (;;) {
        changed_.wait(lock, [&] { return requested_ || !enabled_; });
        if (!enabled_)
            return;
        requested_ = false;
        current_ = {};
        const std::stop_token stop = current_.get_token();
        lock.unlock();
        function_(stop);
        lock.lock();
    }
}

} // namespace nnpipe
