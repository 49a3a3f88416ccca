#pragma once

#include "app/plan/plan.h"

namespace nnpipe::app {

/* A name for what is stored of this config, which no other config has. */
std::string stateNameOf(const Path &config);

/*
 * Where the nnpostproc of the flow's model at `position` keeps its counts, if the user names no
 * file. The name depends only on the config's path and on the names of the flow's input and models,
 * so it outlasts other edits.
 */
Path countsFileFor(const Path &folder, const AppConfig &config, const FlowConfig &flow,
                   size_t position);

/*
 * For each of the inference pipeline's counts files that does not exist yet. A default one takes
 * over that of a flow which is gone and had a model in common. One that the user has named takes
 * over the default.
 */
void takeOverDefaultCounts(const InferencePlan &inference);

/* Throws if two elements would keep their counts in one file. */
void validateCountsFiles(const Plan &plan);

} // namespace nnpipe::app
