#pragma once

#include <deque>
#include <future>
#include <mutex>
#include <optional>

#include "app/api/request.h"
#include "app/runtime/main_loop.h"

namespace nnpipe::app {

/* Takes writes from the server's threads to the main loop, one at a time. It is thread-safe. */
class RequestQueue
{
public:
    struct Pending {
        WriteRequest request;
        /* If this is dropped, the caller is told that the app is stopping. */
        std::promise<Reply> reply;
    };

    explicit RequestQueue(MainLoop &loop) : loop_(loop) {}

    /* Waits for the answer. */
    Reply submit(WriteRequest request);
    std::optional<Pending> take();
    /* Refuses those that wait, and all later ones. */
    void close();

private:
    MainLoop &loop_;

    /* Guards the members below it. */
    std::mutex mutex_;
    std::deque<Pending> pending_;
    bool closed_ = false;
};

} // namespace nnpipe::app
