#include "gst/postproc/steps/draw_steps.h"

namespace nnpipe {

void LayoutStep::process(StepFrame &frame)
{
    /* By default only the last nnpostproc draws, so that later models see the frame without boxes.
     */
    const bool draws =
        settings().draw ? *settings().draw == Draw::Always : context().isLastPostproc();
    const float opacity = settings().opacity.valueOr(kDefaultOpacity);
    const FrameResults &results = *frame.attached;
    if (!draws || !OverlayLayout::shows(results, opacity))
        return;
    if (!layout_) {
        const Clock::time_point before = Clock::now();
        layout_ = std::make_unique<OverlayLayout>();
        context().setupTime += Clock::now() - before;
    }

    const Setting<int> &textSize = settings().textSize;
    layout_->layOut(results,
                    {.bounds = frame.visible,
                     .toImage = Transform::between(Box::of(results.frame), frame.placeInImage()),
                     .opacity = opacity,
                     .textSize = textSize ? std::optional(*textSize) : std::nullopt},
                    context().displayList);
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
