#pragma once

#include <utility>

#include "gst/postproc/step.h"
#include "results/trails.h"

namespace nnpipe {

/* Gives each tracked detection its recent path. */
class TrailStep final : public Step
{
public:
    using Step::Step;

    void process(StepFrame &frame) override
    {
        if (!frame.stamp.continues(std::exchange(last_, frame.stamp)))
            trails_ = {};
        if (frame.results.detections &&
            std::ranges::any_of(frame.feeds, &PredictionFeed::extendsTrails))
            trails_.extend(*frame.results.detections, frame.stamp.time,
                           std::chrono::milliseconds(*settings().trail));
    }

private:
    FrameStamp last_;
    Trails trails_;
};

} // namespace nnpipe
