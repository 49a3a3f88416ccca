#pragma once

#include "model/ports.h"

namespace nnpipe {

/*
 * What to give each input but the picture, in order: the description's values, or else those that
 * its name is known to want. Throws for one that is neither.
 */
std::vector<ExtraInput> planExtraInputs(const Path &file, const Ports &ports,
                                        const ModelHints &hints,
                                        const Setting<std::vector<ExtraInput>> &stated);

/* The tensor for one of them, beside a picture of this size. */
Tensor makeExtraInput(TensorInfo port, const ExtraInput &input, Size picture, size_t batch);

} // namespace nnpipe
