#pragma once

#include <deque>
#include <list>

#include "schedule/submission.h"

namespace nnpipe {

/*
 * Decides what a model runs next, and what becomes of each submission afterwards. Streams take
 * turns, one crop at a time, and share a batch if the model takes one. It has no thread and no
 * lock, and never runs the model: InferenceScheduler adds those.
 */
class SchedulingPolicy
{
public:
    /* A scheduler calls these with its lock held, so they must be quick and not call back. */
    struct Listener {
        /* A submission has begun or ended. */
        std::function<void()> changed;
        /* The worker failed and is being replaced, or the server is unavailable. */
        MessageCallback lost;
    };

    /* A batch that is running keeps it alive after the stream has been removed. */
    struct StreamState {
        Listener listener;
        /* The submissions that have crops waiting for the model. */
        std::deque<std::shared_ptr<Submission>> submissions;
        /* How many of its crops are running. */
        size_t running = 0;
        MedianRunTime runTime;
        /* The times of admission of the frames that have not been submitted yet. */
        std::deque<Clock::time_point> reservations;
        /* After a refusal, others leave room for it until its next frame is overdue. */
        Clock::time_point keepsPlaceUntil;
        /* The number of crops in the last frame that asked for admission. */
        size_t lastPictures = 1;
        /* While its crops may be what crashes the worker, they are not batched. */
        bool suspect = false;
        /*
         * The consecutive worker crashes blamed on this stream, and the value of pictures_ at the
         * latest one.
         */
        int crashes = 0;
        uint64_t picturesAtCrash = 0;
        /* For submissions that are tried again: when the outage began, and when the next try is. */
        std::optional<Clock::time_point> lostSince;
        Clock::time_point nextTry;
        uint64_t clears = 0;

        bool isReady(Clock::time_point now) const { return !submissions.empty() && now >= nextTry; }
    };

    /* One crop in a batch. Whoever runs the batch fills in the members after `due`. */
    struct BatchItem {
        std::shared_ptr<StreamState> stream;
        std::shared_ptr<Submission> submission;
        size_t crop = 0;
        /* In the first of a batch: when the batch should end. */
        Clock::time_point due;

        /* It was the first crop of a run that worked. */
        bool beginsRun = false;
        /* It has no result, since the worker or the server is gone. */
        bool lost = false;
        /* Lost since the server is unavailable, which is no stream's fault. */
        bool outage = false;
        /* It was in a run that was lost, even if it then ran well alone. */
        bool suspect = false;
        /* An error that ends its stream. */
        std::exception_ptr failure;
        /* The message about the loss, if the user has not had it yet. */
        std::string report;
        /* Why it was lost, without the model's path. */
        std::string reason;

        Inference &inference() const { return submission->request.crops[crop].inference; }
    };

    struct Counters {
        size_t streams = 0;
        /* Frames that wait for the model. */
        size_t queued = 0;
        /* Calls of the model, and the pictures in them. */
        uint64_t runs = 0;
        uint64_t pictures = 0;
        /* How many runs can go on at once. */
        size_t concurrency = 1;
    };

    /* The most crops of this shape that one run takes. */
    using BatchLimit = std::function<size_t(const InputShape &)>;

    /* The pause between tries while a server is unavailable. Most fail without asking it. */
    static constexpr std::chrono::milliseconds kRetryPause{100};

    /* The model's file is for messages. `concurrency` batches can run at once. */
    SchedulingPolicy(Path modelFile, BatchLimit batchLimit, TimeSource now, size_t concurrency = 1);

    std::shared_ptr<StreamState> addStream(Listener listener);
    /* Its listener is not called after this. */
    void removeStream(const std::shared_ptr<StreamState> &stream);

    /*
     * For a live frame that is not prepared yet. An admitted frame has a reservation until it is
     * submitted. `warmUp` stands for the time of one picture until the stream has had a result.
     */
    AdmissionDecision admit(StreamState &stream, size_t pictures, Clock::duration warmUp,
                            const LatencyBudget &limits);
    /* How long it will be until the model has done what the stream holds now. */
    Clock::duration backlog(const StreamState &stream) const;

    /* See InferenceScheduler::StreamHandle for these three. */
    void submit(StreamState &stream, std::shared_ptr<Submission> submission);
    bool withdraw(StreamState &stream, const Submission &submission);
    void clear(StreamState &stream);

    bool hasSubmissions() const;
    /* Whether there is a submission that is not pausing before another try. */
    bool hasReadySubmissions() const;
    /* Takes the crops that run next. It needs hasReadySubmissions(). */
    std::vector<BatchItem> formBatch();
    /* Ends their submissions, or queues them again. `each` is the time that the run took for one
     * crop. */
    void completeBatch(std::vector<BatchItem> &items, Clock::duration each);

    /* Whether the model has been behind for so long that it should have another instance. */
    bool wantsInstance(const InstanceLimits &limits) const;
    void noteNewInstance();

    Counters counters() const;
    /* Whether the latest run ended a stream with an error. */
    bool hasFailed() const { return failed_; }
    void forgetFailure() { failed_ = false; }
    /* The shape of the last run that worked. */
    const std::optional<InputShape> &goodShape() const { return goodShape_; }

private:
    /* The latest runs in a row that left frames waiting or skipped. */
    struct Overload {
        size_t runs = 0;
        Clock::duration time = {};
        bool hasFile = false;
    };

    void noteLoad(Clock::duration runTime);
    /* For each of the runs that can go on at once, how long until it is free for this stream. */
    std::vector<Clock::duration> timesUntilFree(const StreamState &stream) const;
    void completeItem(BatchItem &item, Clock::duration each, bool firstOfStream);
    void retry(BatchItem &item);
    void chargeCrash(BatchItem &item);

    const Path modelFile_;
    const BatchLimit batchLimit_;
    const TimeSource now_;
    size_t concurrency_;

    /* The one that has waited longest comes first. */
    std::list<std::shared_ptr<StreamState>> streams_;
    uint64_t runs_ = 0;
    uint64_t pictures_ = 0;
    bool failed_ = false;
    Overload overload_;
    /* Whether a frame has been refused since the last run ended. */
    bool hasSkipped_ = false;
    std::optional<InputShape> goodShape_;
    /* When each running batch should end. */
    std::vector<Clock::time_point> dues_;
};

} // namespace nnpipe
