#pragma once

#include <atomic>

#include <algorithm>
#include <cmath>
#include <string>

#include <glib.h>

#include "core/results.h"

/* What GStreamer's own metas have in common: whole pixels inside the frame, and quarks for names.
 */
namespace nnpipe {

struct PixelMapper {
    Transform fromResults;
    Size frame;

    /* Empty for a box outside the frame, and at least one pixel for any other. */
    Rect rectOf(const Box &box) const
    {
        const Box inside = fromResults.apply(box).intersected(Box::of(frame));
        if (inside.empty())
            return {};
        const auto nearest = [](float value) { return static_cast<int>(std::lround(value)); };
        const int x = std::min(nearest(inside.x1), frame.width - 1);
        const int y = std::min(nearest(inside.y1), frame.height - 1);
        return {x, y, std::max(1, nearest(inside.x2) - x), std::max(1, nearest(inside.y2) - y)};
    }
};

inline GQuark quarkOf(const Category &category)
{
    /* Quarks are never freed, and a script may make up any number of labels. */
    constexpr int kMostQuarks = 200'000;
    static std::atomic<int> made = 0;
    const std::string name =
        category.label.empty() ? "class " + std::to_string(category.classId) : category.label;
    if (const GQuark known = g_quark_try_string(name.c_str()))
        return known;
    if (made >= kMostQuarks)
        return g_quark_from_static_string("object");
    made++;
    return g_quark_from_string(name.c_str());
}

} // namespace nnpipe
