#pragma once

#include <cstdint>
#include <vector>

#include "core/image.h"

namespace nnpipe {

/* Packed RGB in memory of its own. */
struct Picture {
    Size size;
    std::vector<uint8_t> rgb;

    Image image() const;

    /* A picture of this size, whose pixel x, y is that of this one at `sourceOf(x, y)`. */
    template <typename Function>
    Picture remapped(Size newSize, Function &&sourceOf) const
    {
        Picture result{newSize};
        for (int y = 0; y < newSize.height; y++) {
            for (int x = 0; x < newSize.width; x++) {
                const auto [column, row] = sourceOf(x, y);
                const uint8_t *pixel = &rgb[(static_cast<size_t>(row) * size.width + column) * 3];
                result.rgb.insert(result.rgb.end(), pixel, pixel + 3);
            }
        }
        return result;
    }
};

/* A class id for each pixel. */
struct Mask {
    Size size;
    std::vector<uint8_t> ids;
};

} // namespace nnpipe
