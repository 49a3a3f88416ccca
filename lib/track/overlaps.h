#pragma once

#include <span>
#include <utility>
#include <vector>

#include "core/geometry.h"

namespace nnpipe {

/* The indices of the boxes that share any area. In a dense crowd, each box has only some pairs. */
std::vector<std::pair<size_t, size_t>> overlappingPairs(std::span<const Box> boxes);

} // namespace nnpipe
