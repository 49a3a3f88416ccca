#pragma once

#include "core/results.h"
#include "draw/font.h"

namespace nnpipe {

/* Draws results on frames. One thread may use it at a time. */
class Overlay
{
public:
    explicit Overlay(std::unique_ptr<Font> font = openBestFont()) : text_(std::move(font)) {}

    /* False if draw() would change nothing, so that the frame need not be made writable. */
    static bool shows(const FrameResults &results, float opacity);

    /* `toCanvas` maps the results' frame onto the canvas. A text size of 0 leaves all text out. */
    void draw(Canvas &canvas, const FrameResults &results, const Transform &toCanvas, float opacity,
              std::optional<int> textSize = {});

private:
    TextCache text_;
};

} // namespace nnpipe
