#pragma once

#include <unordered_set>

#include "core/results.h"

namespace nnpipe {

/* Keeps a region's vector from being written again for each frame that reuses it. */
class RepeatedEmbeddings
{
public:
    /* The results without the vectors that the last call had too. Nothing if there are none. */
    std::optional<FrameResults> removeFrom(const FrameResults &results);

private:
    std::unordered_set<uint64_t> last_;
};

} // namespace nnpipe
