#pragma once

#include <span>
#include <string>
#include <vector>

#include <nnpipe/backend.h>

#include "backends/nbg/api.h"

namespace nnpipe::backend::vx {

/* An input or output of a compiled graph. */
struct Port {
    std::string name;
    NnpipeType type = NNPIPE_TYPE_UNSUPPORTED;
    NnpipeShape shape = {};
    Quantization quantization = kPlain;
    /* With kFixedPoint, a power of two. */
    float scale = 1;
    int32_t zeroPoint = 0;

    /* It points into this object. */
    NnpipeTensorInfo info() const;
    /* Such as "uint8 1x3x8x12 with scale 0.5 and zero point 3". */
    std::string describe() const;
};

/* For a file that cannot be read. `side` is "input" or "output". */
std::vector<Port> portsFromSpecs(std::span<const NnpipeTensorInfo> specs, const std::string &side);

/* Throws if the description says of a port what its file denies. */
void checkSpecs(std::span<const NnpipeTensorInfo> specs, const std::vector<Port> &ports,
                const std::string &side);

} // namespace nnpipe::backend::vx
