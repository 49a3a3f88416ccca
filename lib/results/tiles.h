#pragma once

#include <vector>

#include "config/description.h"
#include "core/results.h"

namespace nnpipe {

/*
 * The part of the frame that the setting `area` leaves, whose pixels are those of a frame of the
 * size `drawnOn`. Throws if that is nothing.
 */
Rect areaOf(const CropSettings &settings, Size drawnOn, Size frame);

/* Tiles of one size that cover the area, row by row. Neighbours share `overlap` of their side. */
std::vector<Rect> tilesOf(const Rect &area, Size grid, float overlap);

/* What the model found in one tile, in the frame's pixels. */
struct TilePredictions {
    InputMapping mapping;
    std::vector<Detection> detections;
};

/* One detection for each object, however many tiles saw it or a part of it. Best first. */
std::vector<Detection> mergeTiles(std::vector<TilePredictions> tiles);

} // namespace nnpipe
