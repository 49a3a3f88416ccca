#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <list>
#include <mutex>
#include <thread>

#include "schedule/admission.h"
#include "schedule/inference_request.h"

namespace nnpipe {

/* One frame's request on its way through a scheduler. Others may read it once it has ended. */
struct InferenceJob {
    enum class State { Waiting, Running, Ended };

    InferenceRequest request;
    std::atomic<State> state = State::Waiting;
    /* Set if the stream cannot go on. */
    std::exception_ptr failure;
    /* Its share of the model's time. */
    Clock::duration work = {};
    Clock::time_point ended;
    /* How many crops have been handed to the model. */
    size_t taken = 0;
    /* How many of those are running. */
    size_t running = 0;

    /* For how long lost crops are tried again. Without it, the request ends as failed. */
    std::optional<Clock::duration> outageTimeout;
    /* The crops that wait for another try. */
    std::vector<size_t> retries;
    /* Whether any was lost, and how often with a worker's death. */
    bool wasLost = false;
    int crashes = 0;
    /* Its stream's count of clear() when it was submitted. */
    uint64_t clears = 0;

    bool hasWaitingCrops() const { return taken < request.crops.size() || !retries.empty(); }
};

/*
 * Runs one model for any number of streams, on a thread for each of its instances. The stream that
 * has waited longest goes next, joined by others if the model takes batches. It never waits for a
 * stream.
 */
class InferenceScheduler
{
    struct StreamState;

public:
    /* These are called with the scheduler's lock held, so they must be quick and not call back. */
    struct Listener {
        /* A job has begun or ended. */
        std::function<void()> changed;
        /* The worker failed and is being replaced, or the server is away. */
        MessageCallback lost;
    };

    /* One stream's place in the scheduler. It is thread-safe. */
    class StreamHandle
    {
    public:
        StreamHandle(std::shared_ptr<InferenceScheduler> scheduler, Listener listener);
        StreamHandle(const StreamHandle &) = delete;
        StreamHandle &operator=(const StreamHandle &) = delete;
        /* The listener is not called after this. */
        ~StreamHandle();

        const std::shared_ptr<const Model> &model() const { return scheduler_->model_; }
        const InferenceScheduler &scheduler() const { return *scheduler_; }

        /* For a live frame that is not prepared yet. It does not wait for the model. */
        Admission admit(const InputShape &shape, size_t pictures, const LatencyBudget &limits);
        /* How long until the model has done what the stream holds now. */
        Clock::duration backlog() const;

        /*
         * The request has at least one crop. With one instance, a stream's jobs end in order. With
         * a timeout, the job ends with a result or a failure, and never as a failed request.
         */
        std::shared_ptr<InferenceJob> submit(InferenceRequest request,
                                             std::optional<Clock::duration> outageTimeout = {});
        /* Drops a job that has not begun, unless it is the stream's only hope of a result. */
        bool withdraw(const InferenceJob &job);
        /* Drops every job. One that is running ends unseen. */
        void clear();

    private:
        const std::shared_ptr<InferenceScheduler> scheduler_;
        const std::shared_ptr<StreamState> stream_;
    };

    struct Counters {
        size_t streams = 0;
        /* Frames that wait for the model. */
        size_t queued = 0;
        /* Calls of the model, and the pictures in them. */
        uint64_t runs = 0;
        uint64_t pictures = 0;
    };

    /* Its destructor abandons a run in a worker, and waits for one in this process. */
    explicit InferenceScheduler(std::shared_ptr<const Model> model);

    const std::shared_ptr<const Model> &model() const { return model_; }
    size_t instances() const { return model_->description().inference.instances.valueOr(1); }
    Counters counters() const;
    /* Whether a new stream could use it. After a stream's error, it runs the model to find out. */
    bool isUsable(const std::stop_token &stop);

private:
    /* A stream's state, which a run in progress keeps alive. */
    struct StreamState {
        Listener listener;
        /* Those with crops that have not been taken. */
        std::deque<std::shared_ptr<InferenceJob>> jobs;
        /* Of its crops. */
        size_t running = 0;
        MedianRunTime runTime;
        /* When frames were admitted that have not been submitted yet. */
        std::deque<Clock::time_point> reservations;
        /* Having been refused, it keeps its place in line until its next frame is overdue. */
        Clock::time_point keepsPlaceUntil;
        size_t lastPictures = 1;
        /* While its pictures may be what crashes the worker, they are not batched. */
        bool suspect = false;
        int losses = 0;
        uint64_t picturesAtLoss = 0;
        /* For jobs that are tried again: since when none has run, and when the next try is. */
        std::optional<Clock::time_point> lostSince;
        Clock::time_point nextTry;
        uint64_t clears = 0;

        bool isReady(Clock::time_point now) const { return !jobs.empty() && now >= nextTry; }
    };

    /* One crop in a turn, and how it went. */
    struct BatchItem {
        std::shared_ptr<StreamState> stream;
        std::shared_ptr<InferenceJob> job;
        size_t crop = 0;
        bool beginsRun = false;
        bool lost = false;
        /* Lost since the server is away, which is no stream's fault. */
        bool outage = false;
        /* Whether it was in a run that was lost, even if it then ran well alone. */
        bool suspect = false;
        std::exception_ptr failure;
        std::string report;
        /* Why it was lost, without the model's path. */
        std::string reason;

        Inference &inference() const { return job->request.crops[crop].inference; }
    };

    void work(const std::stop_token &stop) noexcept;
    bool waitForWork(std::unique_lock<std::mutex> &lock, const std::stop_token &stop);
    std::vector<BatchItem> formBatch();
    bool runTogether(std::span<BatchItem> items, const std::stop_token &stop);
    void completeBatch(std::vector<BatchItem> &items, Clock::duration each);
    void completeItem(BatchItem &item, Clock::duration each, bool firstOfStream);
    void retry(BatchItem &item);
    void chargeCrash(BatchItem &item);
    Clock::duration waitFor(const StreamState &stream, Clock::time_point now) const;

    const std::shared_ptr<const Model> model_;

    /* Guards the members below it and the lines. It is never held while the model runs. */
    mutable std::mutex mutex_;
    std::condition_variable_any submitted_;
    /* The one that has waited longest comes first. */
    std::list<std::shared_ptr<StreamState>> streams_;
    uint64_t runs_ = 0;
    uint64_t pictures_ = 0;
    /* Whether the latest run ended a stream with an error, and the shape of the last that worked.
     */
    bool failed_ = false;
    std::optional<InputShape> goodShape_;
    /* When the latest turn should end, until one does. */
    std::optional<Clock::time_point> due_;

    std::vector<std::jthread> threads_;
};

} // namespace nnpipe
