#pragma once

#include "config/description.h"
#include "core/tensor_memory.h"

namespace nnpipe {

/*
 * Makes outputs ready for decoders: those with a scale for each channel become floats, and then the
 * steps are applied. Others keep their type, and their memory if no step moves values.
 */
Tensors rearrange(Tensors outputs, const Setting<std::vector<OutputStep>> &steps, MemoryPool &pool);

/* New axis i is old axis order[i]. */
Tensor transposed(const Tensor &tensor, const std::vector<int64_t> &order, MemoryPool &pool);

} // namespace nnpipe
