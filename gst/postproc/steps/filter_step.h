#pragma once

#include "gst/postproc/step.h"
#include "zones/detection_filter.h"

namespace nnpipe {

/*
 * Leaves out the detections that `ignore` and `limits` refuse: those of this element's detector
 * or, if it has none, those that it was given. `blur` still hides them.
 */
class FilterStep final : public Step
{
public:
    using Step::Step;

    void process(StepFrame &frame) override
    {
        if (!*settings().ignore && !*settings().limits)
            return;
        const std::string_view detector = frame.feeds.back().detector;
        for (PredictionFeed &feed : frame.feeds) {
            for (StampedPredictions &found : feed.arrived) {
                std::vector<Detection> removed =
                    filterDetections(settings(), {detector, detector.empty()}, found.stamp,
                                     stream().analytics->layouts(settings()), found.predictions);
                if (!found.record)
                    std::ranges::move(removed, std::back_inserter(frame.results.withdrawn));
            }
        }
    }
};

} // namespace nnpipe
