#pragma once

#include <gst/base/gstbasetransform.h>

#include "gst/postproc/step.h"
#include "gst/source/source_file_check.h"

namespace nnpipe {

/* Fails the job at its end if the video came from a file that was damaged or cut short. */
class SourceCheckStep final : public Step
{
public:
    explicit SourceCheckStep(StepContext &context)
        : Step(context), check_(GST_BASE_TRANSFORM_SINK_PAD(context.element))
    {
    }

    void process(StepFrame &frame) override
    {
        if (context().isLastPostproc())
            check_.noteFrame(frame.buffer);
    }

    void handleEvent(GstEvent *event) override
    {
        if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP)
            check_.noteSeek();
        if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START)
            check_.noteNewStream();
    }

    void finish() override { check_.finish(context().needsEveryFrame, context().warn); }

private:
    SourceFileCheck check_;
};

} // namespace nnpipe
