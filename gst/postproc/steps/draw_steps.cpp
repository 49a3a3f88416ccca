#include "gst/postproc/steps/draw_steps.h"

namespace nnpipe {

/* Only a process's first font is slow to load, and that can happen while the model loads. */
LayoutStep::LayoutStep(StepContext &context) : Step(context)
{
    static std::atomic_flag begun;
    if (settings().draw.valueOr(Draw::Always) == Draw::Always && !begun.test_and_set())
        loading_ = std::async(std::launch::async, [] { return std::make_unique<OverlayLayout>(); });
}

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
        layout_ = loading_.valid() ? loading_.get() : std::make_unique<OverlayLayout>();
        context().setupTime += Clock::now() - before;
    }
    layout_->layOut(results, options, context().displayList);
}

void RenderStep::process(StepFrame &frame)
{
    DisplayList &shapes = context().displayList;
    if (shapes.empty())
        return;
    if (context().sinkTakesOverlay) {
        attachOverlay(frame);
    } else {
        const auto findParts = [&] { return extentsOf(shapes, frame.visible); };
        Canvas canvas(frame.pixels.writeParts(findParts).image(), frame.visible);
        renderer_.render(shapes, canvas);
    }
    shapes.clear();
}

/* A sink may draw only the first such meta, so ours goes into one that is there already. */
void RenderStep::attachOverlay(StepFrame &frame)
{
    GstVideoOverlayCompositionMeta *earlier =
        gst_buffer_get_video_overlay_composition_meta(frame.buffer);
    const MiniObjectPtr<GstVideoOverlayComposition> composition(
        earlier ? gst_video_overlay_composition_copy(earlier->overlay)
                : gst_video_overlay_composition_new(nullptr));
    const Rect origin = Placement::of(frame.info, frame.buffer).frame;
    const auto add = [&](const Rect &place, std::span<const uint8_t> bgra) {
        const BufferPtr pixels(gst_buffer_new_memdup(bgra.data(), bgra.size()));
        gst_buffer_add_video_meta(pixels.get(), GST_VIDEO_FRAME_FLAG_NONE,
                                  GST_VIDEO_OVERLAY_COMPOSITION_FORMAT_RGB, place.width,
                                  place.height);
        const MiniObjectPtr<GstVideoOverlayRectangle> rectangle(gst_video_overlay_rectangle_new_raw(
            pixels.get(), place.x - origin.x, place.y - origin.y, place.width, place.height,
            GST_VIDEO_OVERLAY_FORMAT_FLAG_PREMULTIPLIED_ALPHA));
        gst_video_overlay_composition_add_rectangle(composition.get(), rectangle.get());
    };
    sprites_.render(context().displayList, frame.visible, add);
    if (earlier)
        gst_buffer_remove_video_overlay_composition_meta(frame.buffer, earlier);
    gst_buffer_add_video_overlay_composition_meta(frame.buffer, composition.get());
}

} // namespace nnpipe
