#include "gst/postproc/steps/draw_steps.h"

namespace nnpipe {

void LayoutStep::process(StepFrame &frame)
{
    /* By default only the last nnpostproc draws, so later models see no boxes. */
    const bool draws =
        settings().draw ? *settings().draw == Draw::Always : context().isLastPostproc();
    const FrameResults &results = *frame.attached;
    const auto options = OverlayLayout::Options::of(
        settings(), frame.visible,
        Transform::between(Box::of(results.frame), frame.placeInImage()));
    if (!draws || !OverlayLayout::shows(results, options.opacity))
        return;
    if (!layout_) {
        const Clock::time_point before = Clock::now();
        layout_ = std::make_unique<OverlayLayout>();
        context().setupTime += Clock::now() - before;
    }
    layout_->layOut(results, options, context().displayList);
}

void RenderStep::process(StepFrame &frame)
{
    DisplayList &shapes = context().displayList;
    if (shapes.empty())
        return;
    Canvas canvas(frame.pixels.write().image(), frame.visible);
    renderer_.render(shapes, canvas);
    shapes.clear();
}

} // namespace nnpipe
