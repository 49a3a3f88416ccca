#pragma once

#include "gst/postproc/step.h"

namespace nnpipe {

/* Gives detections their position and speed on the ground. */
class GroundStep final : public Step
{
public:
    using Step::Step;

    void process(StepFrame &frame) override
    {
        if (*settings().ground)
            stream().ground.update(**settings().ground, frame.stamp,
                                   stream().analytics->layouts(settings()), frame.results);
    }
};

} // namespace nnpipe
