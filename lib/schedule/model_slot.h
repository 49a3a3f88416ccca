#pragma once

#include <optional>

#include "model/input_plan.h"
#include "schedule/inference_scheduler.h"

namespace nnpipe {

/*
 * The current model of one nninfer, shared with the nnpreproc before it. That asks it which model
 * to prepare a frame for, and whether the frame is admitted. It is thread-safe, and never waits for
 * the model.
 */
class ModelSlot
{
public:
    /* One of the models that the stream has had. */
    struct Generation {
        uint64_t number = 0;
        std::shared_ptr<const Model> model;
        /* Present if it was worked out in the background. */
        std::shared_ptr<const InputPlan> plan;
        /* close() requests it, to stop the model runs that nnpreproc makes to plan its input. */
        std::stop_token closed;
    };

    /* Frames that were prepared for earlier models still run on those. */
    void switchTo(std::shared_ptr<InferenceScheduler::StreamHandle> handle,
                  std::shared_ptr<const InputPlan> plan = {});
    /* Releases every model. */
    void close();

    /* Its model is null while it is closed. */
    Generation current() const;
    /* The same, for preparing a frame. The next switch releases a model that was never taken. */
    Generation take();
    std::shared_ptr<InferenceScheduler::StreamHandle> currentHandle() const;
    /* Null if the frame was prepared for none of its models. Earlier models are released. */
    std::shared_ptr<InferenceScheduler::StreamHandle> handleFor(const InferenceMetaData &metaData);

    /* Absent for a stream in which every frame is inferred. */
    void setLongestWait(std::optional<Clock::duration> wait);
    std::optional<Clock::duration> longestWait() const;
    /* From one inferred frame to the next, as `max-rate` asks. 0 if there is no limit. */
    void setInterval(StreamTime interval) { interval_ = interval; }
    StreamTime interval() const { return interval_; }

    AdmissionDecision admit(uint64_t generation, const InputShape &shape, size_t pictures,
                            StreamTime period) const;

private:
    struct Entry {
        Generation generation;
        std::shared_ptr<InferenceScheduler::StreamHandle> handle;
        bool taken = false;
    };

    std::atomic<StreamTime> interval_ = StreamTime();

    /* Guards the members below it. It is taken before a scheduler's lock. */
    mutable std::mutex mutex_;
    /* Oldest first. */
    std::vector<Entry> entries_;
    std::optional<Clock::duration> longestWait_;
    std::stop_source closing_;
};

} // namespace nnpipe
