#pragma once

#include "gst/meta/attachment.h"
#include "gst/postproc/step.h"

namespace nnpipe {

/* Puts the results on the buffer as metas, in place of the tensors. */
class AttachStep final : public Step
{
public:
    using Step::Step;

    void process(StepFrame &frame) override
    {
        /* A queue downstream would otherwise keep the tensors from their pool. */
        InferenceMeta::remove(frame.buffer);
        attachResults(frame.buffer, std::move(frame.results), frame.place,
                      Placement::of(frame.info, frame.buffer).frame.size(),
                      context().isLastPostproc() && !context().converts, context().scalers);
        frame.attached = ResultsMeta::get(frame.buffer).payload;
    }
};

} // namespace nnpipe
