#pragma once

#include <array>
#include <vector>

#include "core/image.h"
#include "draw/blend.h"

namespace nnpipe {

/* A colour's value for each of an image's components. */
using Samples = std::array<uint8_t, 4>;

/* Components that are interleaved and have the same resolution, which are painted together. */
struct Plane : Component {
    static constexpr int kNone = -1;

    /* For each byte from one sample to the next. */
    std::array<int, 4> components = {kNone, kNone, kNone, kNone};
    /* The bytes of a sample, up to its last component. */
    int span = 1;

    static std::vector<Plane> of(const Image &image);

    bool hasGaps() const;
    /* The last sample ends with its last component, since the row may end there. */
    size_t bytesOf(int samples) const { return samples > 0 ? (samples - 1) * step + span : 0; }
    blend::Rows rowsOf(const Rect &samples) const
    {
        return {at(samples.x, samples.y), stride, samples.height, bytesOf(samples.width)};
    }
    /* `alpha` is out of blend::kOpaque. */
    blend::Paint paintOf(const Samples &color, int alpha) const;
};

} // namespace nnpipe
