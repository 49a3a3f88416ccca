#pragma once

#include "app/runtime/pipeline_set.h"

namespace nnpipe::app {

/* Pauses each job while pipelines of its flows are replaced or removed, so that no frame is lost.
 */
class JobPause
{
public:
    /* Waits some seconds at most for the frames under way to reach their outputs. */
    JobPause(const PipelineSet &running, const PipelineSet &next, Context &context);
    JobPause(const JobPause &) = delete;
    JobPause &operator=(const JobPause &) = delete;
    ~JobPause();

    /* Once the old pipelines have stopped. Says what was lost, and returns whether nothing was. */
    bool reportLosses() const;

private:
    struct Flow {
        std::shared_ptr<InferencePipeline> inference;
        std::shared_ptr<RenderPipeline> render;
        /* How many frames its output has once all have arrived. */
        uint64_t expected = 0;

        bool hasFailed() const;
        uint64_t framesUnderWay() const;
    };

    Console &console_;
    std::vector<Flow> flows_;
};

} // namespace nnpipe::app
