#pragma once

#include <algorithm>
#include <cstddef>

#include "base/resources.h"

namespace nnpipe {

/*
 * Up to how many instances a model on the CPU may get when it falls behind. Each has the same
 * number of threads, so the results do not depend on how many there are.
 */
struct InstanceLimits {
    size_t forFiles = 1;
    size_t forCameras = 1;

    /* A camera's frames must be decoded on time, so one core is left for that. */
    static InstanceLimits of(size_t cores, size_t threads)
    {
        constexpr size_t kMost = 8;
        return {std::clamp<size_t>((cores + threads - 1) / threads, 1, kMost),
                std::clamp<size_t>((cores - 1) / threads, 1, kMost)};
    }

    /* Its tensors and frames take memory too, and a quarter of all is left to other programs. */
    static bool hasRoom(uint64_t instanceBytes, const MemoryBudget &memory)
    {
        return instanceBytes > 0 && memory.available >= 2 * instanceBytes + memory.total / 4;
    }
};

} // namespace nnpipe
