#include "app/status/output_queue.h"

#include <poll.h>
#include <unistd.h>

namespace nnpipe::app {

namespace {

constexpr size_t kMostQueuedText = size_t{1} << 20;

/* If the stream has been closed, there is nobody to tell. */
void writeAll(int descriptor, std::string_view text)
{
    while (!text.empty()) {
        pollfd writable = {descriptor, POLLOUT, 0};
        if (const ssize_t count = write(descriptor, text.data(), text.size()); count >= 0)
            text.remove_prefix(count);
        else if (errno == EAGAIN)
            poll(&writable, 1, -1);
        else if (errno != EINTR)
            return;
    }
}

} // namespace

void OutputQueue::put(std::string text)
{
    const std::lock_guard lock(mutex_);
    if (bytes_ > kMostQueuedText)
        return;
    bytes_ += text.size();
    texts_.push_back(std::move(text));
    if (!thread_.joinable())
        thread_ = std::jthread([this](const std::stop_token &stop) { work(stop); });
    added_.notify_one();
}

bool OutputQueue::isEmpty() const
{
    const std::lock_guard lock(mutex_);
    return texts_.empty();
}

void OutputQueue::waitUntilEmpty(Clock::time_point deadline, const std::stop_token &stop) const
{
    std::unique_lock lock(mutex_);
    written_.wait_until(lock, stop, deadline, [&] { return texts_.empty(); });
}

void OutputQueue::work(const std::stop_token &stop) noexcept
{
    std::unique_lock lock(mutex_);
    while (added_.wait(lock, stop, [&] { return !texts_.empty(); })) {
        const std::string_view text = texts_.front();
        lock.unlock();
        writeAll(descriptor_, text);
        lock.lock();
        bytes_ -= text.size();
        texts_.pop_front();
        written_.notify_all();
    }
}

} // namespace nnpipe::app
