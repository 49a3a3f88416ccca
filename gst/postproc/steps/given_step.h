#pragma once

#include "gst/postproc/step.h"
#include "results/given_feed.h"
#include "schedule/stream_clock.h"

namespace nnpipe {

/*
 * Makes a feed of the results that a frame came with, from earlier elements or the application.
 * For a frame with no model's outputs, it is the step that finds the results.
 */
class GivenStep final : public Step
{
public:
    using Step::Step;

    void process(StepFrame &frame) override;
    void handleEvent(GstEvent *event) override;
    /* Throws if `blur` has never had anything to act on. */
    void finish() override;

private:
    FrameResults readResults(const StepFrame &frame, Size size) const;
    FrameStamp stampOf(const StepFrame &frame, Size size);
    std::string describeNothingGiven() const;

    GivenFeed feed_;
    /* For frames that no nnpreproc has stamped. */
    StreamClock clock_;
    /* Whether any frame has had results, and how many came before the first that did. */
    bool hasHadResults_ = false;
    uint64_t framesWithout_ = 0;
};

} // namespace nnpipe
