#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "decode/map_shape.h"
#include "decode/value_range.h"

/*
 * The loops that read a whole output. They are vector code for float32, uint8 and int8, and plain
 * for the rest. Values are as they are stored, and NaN is never the greatest.
 */
namespace nnpipe::scan {

/* The first column of a row with its greatest value. No column wins with NaN or minus infinity. */
struct Winner {
    int column = -1;
    float value = -INFINITY;

    bool operator==(const Winner &) const = default;
};

struct Kernels {
    /* Those of the first `rows` in which a column is at least `least`, in order. */
    std::vector<size_t> (*rowsReaching)(const Tensor &tensor, const Columns &columns, size_t rows,
                                        float least);
    /* For each of `rows`, which are in order. The column `skipped` never wins. */
    std::vector<Winner> (*winnersOf)(const Tensor &tensor, const Columns &columns,
                                     std::span<const size_t> rows, int skipped);
    /* For each cell, the first channel with the greatest value. */
    void (*argMax)(const Tensor &tensor, const MapShape &shape, uint16_t *ids);
    /* Of the `count` elements from `first`. */
    ValueRange (*rangeOf)(const Tensor &tensor, size_t first, size_t count);
    const char *target;
};

const Kernels &best();

/* Of every compiled instruction set that this processor runs, best first. */
std::vector<Kernels> all();

} // namespace nnpipe::scan
