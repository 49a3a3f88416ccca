#pragma once

#include "base/files.h"
#include "core/tensor.h"

namespace nnpipe {

/* One array, as numpy.save() writes it. The tensor is named after the file. */
Tensor readNpy(const Path &path);
std::string encodeNpy(const Tensor &tensor);

} // namespace nnpipe
