#pragma once

#include <vector>

#include "core/geometry.h"
#include "decode/head.h"

namespace nnpipe {

/* One of a detector's grids, as its outputs have it. */
struct Level {
    Size cells;
    int stride = 0;
    size_t anchors = 1;

    size_t rows() const { return anchors * cells.width * cells.height; }
};

/* What one row's numbers are relative to, in pixels of the model's input. */
struct Prior {
    Point corner;
    Point centre;
    /* The anchor's width and height, for a coding that has them. */
    Point size;
    float stride = 0;
    float scaleXy = 1;
};

/* YOLO's rows run over anchors and then cells. Everybody else's run over cells and then anchors. */
bool anchorsComeFirst(const Head &head);

/* The head's list of widths and heights that suits the levels, or null. */
const std::vector<float> *anchorSizesFor(const Head &head, const std::vector<Level> &levels);

/* One for each row of the levels. It is empty if the head needs anchors and has none that suit. */
std::vector<Prior> makePriors(const Head &head, const std::vector<Level> &levels, Size input);

/* The same from a centre and a size for each row. It is empty if the head has no such list. */
std::vector<Prior> listedPriors(const Head &head, size_t rows, Size input);

} // namespace nnpipe
