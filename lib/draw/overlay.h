#pragma once

#include "draw/cpu_renderer.h"
#include "draw/overlay_layout.h"

namespace nnpipe {

/* Lays results out and renders them on the CPU, in one call. One thread may use it at a time. */
class Overlay
{
public:
    explicit Overlay(std::unique_ptr<Font> font = openBestFont()) : layout_(std::move(font)) {}

    /* `toCanvas` maps the results' frame onto the canvas. */
    void draw(Canvas &canvas, const FrameResults &results, const Transform &toCanvas,
              const DrawSettings &settings = {})
    {
        shapes_.clear();
        layout_.layOut(results, OverlayLayout::Options::of(settings, canvas.bounds(), toCanvas),
                       shapes_);
        renderer_.render(shapes_, canvas);
    }

private:
    OverlayLayout layout_;
    /* It is kept for its memory. */
    DisplayList shapes_;
    CpuRenderer renderer_;
};

} // namespace nnpipe
