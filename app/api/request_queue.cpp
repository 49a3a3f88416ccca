#include "app/api/request_queue.h"

namespace nnpipe::app {

Reply RequestQueue::submit(WriteRequest request)
try {
    std::promise<Reply> promise;
    std::future<Reply> reply = promise.get_future();
    {
        Pending pending = {std::move(request), std::move(promise)};
        const std::lock_guard lock(mutex_);
        if (!closed_)
            pending_.push_back(std::move(pending));
    }
    loop_.wake();
    return reply.get();
} catch (const std::future_error &) {
    return Reply::refusal(503, {"The app is stopping, so nothing was changed."});
}

std::optional<RequestQueue::Pending> RequestQueue::take()
{
    const std::lock_guard lock(mutex_);
    if (pending_.empty())
        return std::nullopt;
    Pending first = std::move(pending_.front());
    pending_.pop_front();
    return first;
}

void RequestQueue::close()
{
    const std::lock_guard lock(mutex_);
    closed_ = true;
    pending_.clear();
}

} // namespace nnpipe::app
