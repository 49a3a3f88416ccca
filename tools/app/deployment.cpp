#include "app/deployment.h"

#include <algorithm>

#include "app/config_file.h"

namespace nnpipe::app {

Deployment::Deployment(const Path &file, const Shard &shard, Purpose purpose,
                       const std::stop_token &stop)
    : problems(file), config(readAppConfig(file, problems)),
      ends(std::ranges::all_of(config.inputs, &InputConfig::ends))
{
    if (purpose != Purpose::Running)
        examineSyntax(config, problems);
    /* Every shard refuses the same mistakes, but opens only what is its own. */
    if (problems.errors() == 0)
        config = shareOf(config, shard);
    if (purpose != Purpose::CheckingSyntax)
        preflight = examine(config, purpose, problems, stop);
}

Plan Deployment::plan(PlanUse use) const
{
    return makePlan(config, preflight.traits, preflight.machine, use);
}

bool Deployment::printsResults() const
{
    const auto prints = [](const Description &one) { return *one.postprocess.results == "-"; };
    return std::ranges::any_of(preflight.traits, prints, &ModelTraits::settings) ||
           std::ranges::any_of(config.inputs, prints,
                               [](const InputConfig &input) { return input.stream.describe(); });
}

} // namespace nnpipe::app
