#pragma once

#include <optional>

#include "decode/decoder.h"

namespace nnpipe {

/* An output that has some channels for each place in the picture. */
struct MapShape {
    Size size;
    size_t channels = 1;
    Layout layout = Layout::Nhwc;

    size_t cells() const { return static_cast<size_t>(size.width) * size.height; }

    /* 0 for the input's aspect ratio, and 1 where one is twice the other. */
    double aspectError(Size input) const;
    /* Whether it is the input, or that scaled down, as a detector's table would hardly be. */
    bool mirrors(Size input) const;
};

/* Of the first output. Any others must be side outputs of the same shape. */
std::optional<MapShape> mapShapeOf(const DecodeContext &context, const Tensors &outputs);

/* For each cell, row by row, how much of it is picture and not padding. */
std::vector<float> coverageOf(Size cells, const InputMapping &mapping);

/* Whether every value is a class id. */
bool holdsClassIds(const Tensor &output);

} // namespace nnpipe
