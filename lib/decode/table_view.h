#pragma once

#include <vector>

#include "core/geometry.h"
#include "decode/value_range.h"

namespace nnpipe {

/* One way to read an output as a table. */
struct TableView {
    /* All of them. Several anchors' columns may still lie side by side. */
    Columns columns;
    size_t rows = 0;
    bool channelsFirst = false;
    /* If the rows are the cells of a grid, its size and stride. Otherwise they are 0. */
    Size cells;
    int stride = 0;
    /* For an output with an axis for anchors, its length and its step in elements. */
    size_t anchors = 1;
    size_t anchorStride = 0;
};

/* Every view that the shape allows, grids first. No grid is finer than `finestStride`. */
std::vector<TableView> viewsOf(const Tensors &outputs, size_t index, Size input, int finestStride);

/* The cells that cover an input at a stride. */
Size cellsAt(Size input, int stride);

} // namespace nnpipe
