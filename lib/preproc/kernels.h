#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/image.h"
#include "core/tensor.h"
#include "preproc/tap_table.h"

/* The vector code. Both steps work on one row, which stays in the first-level cache between them.
 */
namespace nnpipe::kernels {

/* Float rows are padded to a multiple of this many values, and aligned to match. */
constexpr int kRowPadding = 32;

/*
 * A piece of the two source rows that the next row of the tensor needs. Each call fetches one at an
 * even pace, so that memory is busy all the time and the work hides behind it.
 */
struct Ahead {
    const uint8_t *first = nullptr;
    const uint8_t *second = nullptr;
    size_t bytes = 0;
};

struct SourceRows {
    const uint8_t *first;
    /* It is not read when its weight is zero. */
    const uint8_t *second;
    float weight;
    Ahead ahead;
};

/* Components that lie in the same rows and have the same taps, so that one load serves them all. */
struct Bundle {
    /* Three are RGB, and are rounded like OpenCV. */
    size_t count = 0;
    /* For each, in the order of memory: its bytes after the first, and its row of floats. */
    std::array<uint8_t, 3> offsets = {};
    std::array<float *, 3> out = {};
};

/* How three rows of resampled components become a row of the tensor. */
struct RowFormat {
    /* Null when the components are already R, G and B. */
    const ColorMatrix *yuvToRgb = nullptr;
    bool swapRedBlue = false;
    bool gray = false;
    bool interleaved = false;
    DataType type = DataType::Float32;
    /* stored = pixel * gain + bias, for each channel of the tensor. */
    std::array<float, 3> gain = {};
    std::array<float, 3> bias = {};
    /* Bytes from channel to channel, when they are not interleaved. */
    size_t planeBytes = 0;
    Ahead ahead;
};

struct Kernels {
    /* Scales a row in both directions. Each row has at least 16 readable bytes. */
    void (*resample)(const TapTable &table, const SourceRows &rows, const Bundle &bundle);
    /* Writes exactly `count` pixels. */
    void (*store)(const RowFormat &format, const std::array<const float *, 3> &rows, size_t count,
                  uint8_t *out);
    const char *target;
};

/* The kernels for the best instruction set of this processor. */
Kernels best();

/* The kernels of every compiled instruction set that this processor runs, best first. */
std::vector<Kernels> all();

} // namespace nnpipe::kernels
