#pragma once

#include <algorithm>

#include "core/picture.h"
#include "core/results.h"

namespace nnpipe {

/*
 * Without ground truth, confidence alone cannot rank settings: a model that is fed nonsense is
 * often sure of itself. But what it truly sees it also sees in a mirrored crop, at the mirrored
 * place, and no longer sees once the picture is shuffled.
 */
struct Views {
    explicit Views(const Picture &picture);

    Picture original;
    /* Where the mirrored view was cut from. */
    Rect crop;
    Picture mirrored;
    Picture shuffled;
};

/* From 0 for no sign that the results are of the picture, to 1. */
double agreementOf(const Views &views, const FrameResults &original, const FrameResults &mirrored,
                   const FrameResults &shuffled);

/* The index of the cell of a ClassMap or DepthMap that lies at a point of the frame. */
template <typename Map>
size_t cellAt(const Map &map, Point point)
{
    const Point cell = Transform::between(map.extent, Box::of(map.size)).apply(point);
    return static_cast<size_t>(std::clamp(static_cast<int>(cell.y), 0, map.size.height - 1)) *
               map.size.width +
           std::clamp(static_cast<int>(cell.x), 0, map.size.width - 1);
}

} // namespace nnpipe
