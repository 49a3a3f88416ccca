#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "schedule/scheduling_policy.h"

namespace nnpipe {

/*
 * Runs one model for any number of streams, on a thread for each run that it takes at once. Its
 * SchedulingPolicy chooses the order. It never waits for a stream. While the model is behind, it
 * loads more instances of it, as far as the session allows.
 */
class InferenceScheduler
{
public:
    using Listener = SchedulingPolicy::Listener;
    using Counters = SchedulingPolicy::Counters;

    /* One stream's place in the scheduler. It is thread-safe. */
    class StreamHandle
    {
    public:
        /* `model` shares the session of the scheduler's own, which serves if it is null. */
        StreamHandle(std::shared_ptr<InferenceScheduler> scheduler, Listener listener,
                     std::shared_ptr<const Model> model = nullptr);
        StreamHandle(const StreamHandle &) = delete;
        StreamHandle &operator=(const StreamHandle &) = delete;
        /* The listener is not called after this. */
        ~StreamHandle();

        const std::shared_ptr<const Model> &model() const { return model_; }
        const InferenceScheduler &scheduler() const { return *scheduler_; }

        /* For a live frame that is not prepared yet. It does not wait for the model. */
        AdmissionDecision admit(const InputShape &shape, size_t pictures,
                                const LatencyBudget &limits);
        /* How long it will be until the model has done what the stream holds now. */
        Clock::duration backlog() const;

        /*
         * The request has at least one crop. With one instance, a stream's submissions end in
         * order. With a timeout, lost runs are retried, and giving up sets `failure`. Without one,
         * a lost run leaves the request in the state Failed.
         */
        std::shared_ptr<Submission> submit(InferenceRequest request,
                                           std::optional<Clock::duration> outageTimeout = {});
        /* Drops a submission that has not begun, unless the stream has no other, waiting or
         * running. */
        bool withdraw(const Submission &submission);
        /* Drops every waiting submission. One that is running ends, and is not tried again. */
        void clear();

    private:
        const std::shared_ptr<InferenceScheduler> scheduler_;
        const std::shared_ptr<const Model> model_;
        std::shared_ptr<SchedulingPolicy::StreamState> stream_;
    };

    /*
     * `now` is called from several threads. The destructor abandons a run in a worker, and waits
     * for one in this process.
     */
    explicit InferenceScheduler(std::shared_ptr<const Model> model, TimeSource now = Clock::now);

    const std::shared_ptr<const Model> &model() const { return model_; }
    /* The most runs that will ever go on at once for a stream of this kind. */
    size_t mostConcurrency(bool liveSource) const;
    Counters counters() const;
    /* Whether a new stream could use it. After a stream's error, it runs the model to find out. */
    bool isUsable(const std::stop_token &stop);

private:
    using BatchItem = SchedulingPolicy::BatchItem;

    bool addInstanceWhenWanted(size_t index, const std::stop_token &stop) noexcept;
    void work(const std::stop_token &stop) noexcept;
    bool waitForWork(std::unique_lock<std::mutex> &lock, const std::stop_token &stop);
    bool runTogether(std::span<BatchItem> items, const std::stop_token &stop);

    const std::shared_ptr<const Model> model_;
    const TimeSource now_;
    const InstanceLimits limits_;

    /* Guards the policy and its streams. It is never held while the model runs. */
    mutable std::mutex mutex_;
    std::condition_variable_any submitted_;
    std::condition_variable_any overloaded_;
    SchedulingPolicy policy_;

    std::vector<std::jthread> threads_;
};

} // namespace nnpipe
