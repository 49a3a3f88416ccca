#pragma once

#include "draw/cpu_renderer.h"
#include "draw/overlay_layout.h"
#include "gst/postproc/step.h"

namespace nnpipe {

/* Turns the results into the display list, if this element is the one that draws. */
class LayoutStep final : public Step
{
public:
    using Step::Step;

    Phase phase() const override { return Phase::Draw; }
    void process(StepFrame &frame) override;

private:
    /* It is made on first use, since loading fonts takes time. */
    std::unique_ptr<OverlayLayout> layout_;
};

/* Paints the display list into the frame. A frame with nothing to draw is not mapped or copied. */
class RenderStep final : public Step
{
public:
    using Step::Step;

    Phase phase() const override { return Phase::Draw; }
    void process(StepFrame &frame) override;

private:
    CpuRenderer renderer_;
};

} // namespace nnpipe
