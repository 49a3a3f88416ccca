#pragma once

#include "gst/postproc/step.h"

namespace nnpipe {

/* Gives each tracked detection its recent path. */
class TrailStep final : public Step
{
public:
    using Step::Step;

    void process(StepFrame &frame) override
    {
        if (!frame.stamp.continues(stream().lastStamp))
            stream().trails = {};
        if (frame.results.detections &&
            std::ranges::any_of(frame.feeds, &PredictionFeed::extendsTrails))
            stream().trails.extend(*frame.results.detections, frame.stamp.time,
                                   std::chrono::milliseconds(*settings().trail));
    }
};

} // namespace nnpipe
