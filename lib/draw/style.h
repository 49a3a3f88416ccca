#pragma once

#include <algorithm>
#include <cmath>

#include "core/geometry.h"

namespace nnpipe {

/* Edges on even pixels keep their colour in formats where neighbours share it. */
inline int evenUp(int value)
{
    return (value + 1) & ~1;
}

inline int nearestEven(float value)
{
    constexpr float kFarOutside = 1 << 20;
    return 2 * static_cast<int>(std::lround(std::clamp(value, -kFarOutside, kFarOutside) / 2));
}

/* Moves a rectangle into the bounds, as far as it fits. */
inline Rect keptInside(Rect rect, const Rect &bounds)
{
    rect.x = std::max(bounds.x, std::min(rect.x, (bounds.right() - rect.width) & ~1));
    rect.y = std::max(bounds.y, std::min(rect.y, (bounds.bottom() - rect.height) & ~1));
    return rect;
}

/* Lengths in pixels, which follow the size of the text. */
struct Style {
    explicit Style(int textSize)
        : text(textSize), line(std::max(2, nearestEven(static_cast<float>(text) / 6))),
          gap(evenUp(text / 3))
    {
    }

    int text;
    int line;
    int gap;
};

} // namespace nnpipe
