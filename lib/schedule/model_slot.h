#pragma once

#include <optional>

#include "model/input_plan.h"
#include "schedule/inference_scheduler.h"

namespace nnpipe {

/*
 * The door to one nninfer, which the nnpreproc before it holds too. It says which model to prepare
 * frames for, and whether the next is wanted. It is thread-safe, and never waits for the model.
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
        /* It is requested by close(), to end the trial runs of whoever prepares for the model. */
        std::stop_token closed;
    };

    /* Frames that were prepared for earlier models still run on those. */
    void switchTo(std::shared_ptr<InferenceScheduler::StreamHandle> handle,
                  std::shared_ptr<const InputPlan> plan = {});
    /* Lets go of every model. */
    void close();

    /* Its model is null while it is closed. */
    Generation current() const;
    /* The same, for preparing a frame. A model that was never taken is let go at the next switch.
     */
    Generation take();
    std::shared_ptr<InferenceScheduler::StreamHandle> currentHandle() const;
    /* The stream for a frame, or null if it is not for this stream. Earlier streams are let go. */
    std::shared_ptr<InferenceScheduler::StreamHandle> handleFor(const InferenceMetaData &metaData);

    /* Absent for a stream in which every frame is inferred. */
    void setLongestWait(std::optional<Clock::duration> wait);
    std::optional<Clock::duration> longestWait() const;

    Admission admit(uint64_t generation, const InputShape &shape, size_t pictures,
                    StreamTime period) const;

private:
    struct Entry {
        Generation generation;
        std::shared_ptr<InferenceScheduler::StreamHandle> handle;
        bool taken = false;
    };

    /* Guards the members below it. It is taken before a scheduler's lock. */
    mutable std::mutex mutex_;
    /* Oldest first. */
    std::vector<Entry> entries_;
    std::optional<Clock::duration> longestWait_;
    std::stop_source closing_;
};

} // namespace nnpipe
