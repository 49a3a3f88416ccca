#pragma once

#include <optional>
#include <span>

#include "runtime/session.h"

namespace nnpipe {

/* How many pictures a model may get in one run, if its batch is open and nothing is set. */
size_t usualBatchLimit(const SessionInfo &session);

/* The pictures as one input of `batch`, filled up with zeros. The storage has room for that. */
Tensor stack(std::span<const Tensor> pictures, size_t batch, std::shared_ptr<TensorMemory> memory);

/*
 * The outputs for each of the first `count` pictures, in the batch's own memory. Nothing if an
 * output does not have the batch as its first dimension.
 */
std::optional<std::vector<Tensors>> unstack(const Tensors &outputs, size_t batch, size_t count);

} // namespace nnpipe
