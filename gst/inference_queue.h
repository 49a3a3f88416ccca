#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "handles.h"
#include "meter.h"
#include "model/inference.h"

namespace nnpipe {

/*
 * Frames and events in stream order, and a thread that runs the frames' inferences. One thread
 * pushes and one pops, so three frames are worked on at once: before, in and after the model.
 */
class InferenceQueue
{
public:
    /* One runs while the next waits, so the model is never idle between them. */
    static constexpr size_t kMostFrames = 2;

    /* It is apart from its frame, which a flush may drop while the model runs. */
    struct Job {
        enum class State { Waiting, Running, Done };

        /* The request, which the result replaces. */
        std::shared_ptr<const Inference> inference;
        std::exception_ptr failure;
        State state = State::Waiting;
        Clock::time_point queued;
        Clock::time_point began;
        Clock::time_point ended;
    };

    /* A frame with its job, or an event. */
    struct Item {
        BufferPtr frame;
        std::shared_ptr<Job> job;
        EventPtr event;
        /* The caller's number for the stretch of the stream that it belongs to. */
        uint64_t segment = 0;
    };

    /* `lost` is told on the queue's thread why a worker failed, also if its frame was flushed. */
    explicit InferenceQueue(Notify lost) : lost_(std::move(lost)) {}
    ~InferenceQueue() { stop(); }

    /* Starts the thread. The queue is flushing until it is told otherwise. */
    void start();
    /* Abandons an inference that runs in a worker, and waits for one that runs in this process. */
    void stop();

    /* Frames of a live source do not wait for a failed worker's successor. */
    void setLive(bool live) { live_ = live; }
    bool isLive() const { return live_; }

    /* These wait for room. They return false when flushing. */
    bool pushFrame(BufferPtr frame, std::shared_ptr<const Inference> request, uint64_t segment);
    bool pushEvent(EventPtr event);

    /* Drops the frame that waits for the model, if there is one. */
    bool dropWaitingFrame();

    /* Waits for the oldest item to be ready, or gives nothing when flushing. */
    std::optional<Item> pop();
    /* Says that the popped item has left the element. */
    void markDelivered();

    /* Returns false when flushing. */
    bool waitUntilDelivered();

    /* Flushing drops every item and ends every wait. */
    void setFlushing(bool flushing);

private:
    void work(const std::stop_token &stop) noexcept;
    void run(Job &job, const std::stop_token &stop) const;
    size_t frameCount() const;
    std::deque<Item>::iterator findWaiting();

    Notify lost_;

    /* Guards the members below it, and the jobs until they are done. */
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Item> items_;
    bool delivering_ = false;
    bool flushing_ = true;

    std::atomic<bool> live_ = false;
    std::jthread worker_;
};

} // namespace nnpipe
