#pragma once

#include <algorithm>

#include "core/tensor.h"

namespace nnpipe {

/* Such an output may be the clear picture again, as that of an enhancer or an upscaler is. */
inline bool mayBePicture(const TensorInfo &info)
{
    constexpr int64_t kSmallestSide = 32;
    Shape sides = info.shape;
    std::erase_if(sides, [](int64_t side) { return side == 1 || side == 3; });
    return info.shape.size() == 4 && sides.size() == 2 && std::ranges::min(sides) >= kSmallestSide;
}

} // namespace nnpipe
