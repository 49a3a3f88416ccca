#pragma once

#include <future>

#include "draw/cpu_renderer.h"
#include "draw/overlay_layout.h"
#include "draw/sprite_renderer.h"
#include "gst/postproc/step.h"

namespace nnpipe {

/* Turns the results into the display list, if this element is the one that draws. */
class LayoutStep final : public Step
{
public:
    explicit LayoutStep(StepContext &context);

    Phase phase() const override { return Phase::Draw; }
    void process(StepFrame &frame) override;

private:
    /* It is made on first use or taken from here, since loading fonts takes time. */
    std::future<std::unique_ptr<OverlayLayout>> loading_;
    std::unique_ptr<OverlayLayout> layout_;
};

/*
 * Paints the display list into the frame, or attaches it for a sink that draws overlays. The frame
 * is then not mapped or copied, and neither is one with nothing to draw.
 */
class RenderStep final : public Step
{
public:
    using Step::Step;

    Phase phase() const override { return Phase::Draw; }
    void process(StepFrame &frame) override;

private:
    void attachOverlay(StepFrame &frame);

    CpuRenderer renderer_;
    SpriteRenderer sprites_;
};

} // namespace nnpipe
