#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/geometry.h"

namespace nnpipe {

/* How much of each pixel a shape covers, from 0 to 255, row by row. Not thread-safe. */
struct AlphaMask {
    Size size;
    std::vector<uint8_t> coverage;

    /* The same for each byte of a plane. A canvas caches these here for the next frame. */
    struct Spread {
        std::array<int, 9> layout;
        std::vector<uint8_t> coverage;
    };
    mutable std::vector<Spread> spreads;
};

} // namespace nnpipe
