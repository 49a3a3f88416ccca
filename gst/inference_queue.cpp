#include "inference_queue.h"

#include <algorithm>

#include <pthread.h>

namespace nnpipe {

namespace {

/* A sparse stream may send nothing but gap events to a paused sink. */
constexpr size_t kMostItems = 64;

} // namespace

void InferenceQueue::start()
{
    stop();
    live_ = false;
    worker_ = std::jthread([this](const std::stop_token &stop) { work(stop); });
}

void InferenceQueue::stop()
{
    if (!worker_.joinable())
        return;
    {
        const std::lock_guard lock(mutex_);
        worker_.request_stop();
    }
    changed_.notify_all();
    worker_.join();
}

bool InferenceQueue::pushFrame(BufferPtr frame, std::shared_ptr<const Inference> request,
                               uint64_t segment)
{
    auto job = std::make_shared<Job>(Job{std::move(request)});
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return flushing_ || frameCount() < kMostFrames; });
    if (flushing_)
        return false;
    job->queued = Clock::now();
    items_.push_back({std::move(frame), std::move(job), nullptr, segment});
    changed_.notify_all();
    return true;
}

bool InferenceQueue::pushEvent(EventPtr event)
{
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return flushing_ || items_.size() < kMostItems; });
    if (flushing_)
        return false;
    items_.push_back({nullptr, nullptr, std::move(event)});
    changed_.notify_all();
    return true;
}

bool InferenceQueue::dropWaitingFrame()
{
    Item dropped;
    const std::lock_guard lock(mutex_);
    const auto waiting = findWaiting();
    if (waiting == items_.end())
        return false;
    dropped = std::move(*waiting);
    items_.erase(waiting);
    changed_.notify_all();
    return true;
}

std::optional<InferenceQueue::Item> InferenceQueue::pop()
{
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] {
        return flushing_ || (!items_.empty() && (!items_.front().job ||
                                                 items_.front().job->state == Job::State::Done));
    });
    if (flushing_)
        return std::nullopt;
    Item item = std::move(items_.front());
    items_.pop_front();
    delivering_ = true;
    changed_.notify_all();
    return item;
}

void InferenceQueue::markDelivered()
{
    const std::lock_guard lock(mutex_);
    delivering_ = false;
    changed_.notify_all();
}

bool InferenceQueue::waitUntilDelivered()
{
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return flushing_ || (items_.empty() && !delivering_); });
    return !flushing_;
}

void InferenceQueue::setFlushing(bool flushing)
{
    /* Buffers return to their pools after the lock is released. */
    std::deque<Item> dropped;
    const std::lock_guard lock(mutex_);
    flushing_ = flushing;
    dropped.swap(items_);
    changed_.notify_all();
}

void InferenceQueue::work(const std::stop_token &stop) noexcept
{
    pthread_setname_np(pthread_self(), "nninfer:model");

    std::unique_lock lock(mutex_);
    for (;;) {
        changed_.wait(lock, [&] { return stop.stop_requested() || findWaiting() != items_.end(); });
        if (stop.stop_requested())
            return;
        const std::shared_ptr<Job> job = findWaiting()->job;
        job->state = Job::State::Running;
        lock.unlock();

        job->began = Clock::now();
        try {
            run(*job, stop);
        } catch (...) {
            job->failure = std::current_exception();
        }
        job->ended = Clock::now();

        lock.lock();
        job->state = Job::State::Done;
        changed_.notify_all();
    }
}

void InferenceQueue::run(Job &job, const std::stop_token &stop) const
{
    try {
        job.inference = std::make_shared<const Inference>(job.inference->run({stop, !live_}));
    } catch (const LostInference &lost) {
        job.inference = std::make_shared<const Inference>(job.inference->asFailed());
        if (lost.isNews())
            lost_(lost.what());
    }
}

size_t InferenceQueue::frameCount() const
{
    return std::count_if(items_.begin(), items_.end(),
                         [](const Item &item) { return item.frame != nullptr; });
}

std::deque<InferenceQueue::Item>::iterator InferenceQueue::findWaiting()
{
    return std::find_if(items_.begin(), items_.end(), [](const Item &item) {
        return item.job && item.job->state == Job::State::Waiting;
    });
}

} // namespace nnpipe
