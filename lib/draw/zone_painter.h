#pragma once

#include "core/events.h"
#include "draw/font.h"
#include "draw/style.h"

namespace nnpipe {

/* Draws zones and lines on one frame. */
class ZonePainter
{
public:
    ZonePainter(Canvas &canvas, TextCache &text, const Transform &toCanvas, const Style &style)
        : canvas_(canvas), text_(text), toCanvas_(toCanvas), style_(style)
    {
    }

    void drawOutline(const ZoneCounts &counts);
    /* Its name and counts, clear of what is `taken` if it can. Returns the place. */
    Rect drawPlate(const ZoneCounts &counts, const std::vector<Rect> &taken);

private:
    void drawArrow(Point start, Point end, Color color);

    Canvas &canvas_;
    TextCache &text_;
    Transform toCanvas_;
    Style style_;
};

} // namespace nnpipe
