#pragma once

#include "draw/overlay_layout.h"
#include "draw/style.h"

namespace nnpipe {

/* Adds the shapes of one frame's zones and lines to a display list. */
class ZoneLayout
{
public:
    ZoneLayout(DisplayList &shapes, TextCache &text, const OverlayLayout::Options &options,
               const Style &style)
        : shapes_(shapes), text_(text), bounds_(options.bounds), toImage_(options.toImage),
          style_(style)
    {
    }

    void addOutline(const ZoneCounts &counts);
    /* Adds its name and counts, clear of what is `taken` if possible, and returns their place. */
    Rect addPlate(const ZoneCounts &counts, const std::vector<Rect> &taken);

private:
    void addArrow(Point start, Point end, Color color);

    DisplayList &shapes_;
    TextCache &text_;
    Rect bounds_;
    Transform toImage_;
    Style style_;
};

} // namespace nnpipe
