#pragma once

#include <future>
#include <thread>

#include "app/runtime/main_loop.h"

namespace nnpipe::app {

/* Work on a thread of its own, which wakes the main loop when it is done. The destructor waits. */
template <typename Result>
class AsyncTask
{
public:
    AsyncTask() = default;

    template <typename Work>
    AsyncTask(MainLoop &loop, Work work)
    {
        std::packaged_task<Result()> task(std::move(work));
        result_ = task.get_future();
        thread_ = std::jthread([&loop, task = std::move(task)]() mutable {
            task();
            loop.wake();
        });
    }

    /* From its start until its result has been taken. */
    bool isPending() const { return result_.valid(); }

    bool isReady() const
    {
        return isPending() && result_.wait_for(Duration()) == std::future_status::ready;
    }

    /* Throws what the work has thrown. */
    Result take()
    {
        thread_.join();
        return result_.get();
    }

private:
    std::future<Result> result_;
    std::jthread thread_;
};

} // namespace nnpipe::app
