#pragma once

#include <algorithm>

#include "app/runtime/inference_pipeline.h"

namespace nnpipe::app {

template <typename Part>
using Shared = std::vector<std::shared_ptr<Part>>;

template <typename Part>
Shared<Part> allBut(Shared<Part> parts, const Shared<Part> &others)
{
    std::erase_if(parts, [&](const auto &part) { return std::ranges::count(others, part) > 0; });
    return parts;
}

/* Some or all of what runs for a plan. */
struct Parts {
    Shared<InputPipeline> sources;
    Shared<OutputPipeline> sinks;
    Shared<InferencePipeline> inferences;
    Shared<RenderPipeline> renders;

    Parts without(const Parts &others) const
    {
        return {allBut(sources, others.sources), allBut(sinks, others.sinks),
                allBut(inferences, others.inferences), allBut(renders, others.renders)};
    }
};

} // namespace nnpipe::app
