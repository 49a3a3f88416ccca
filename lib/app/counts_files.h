#pragma once

#include "app/plan.h"

namespace nnpipe::app {

/*
 * Where the nnpostproc of the flow's model at `position` keeps its counts, if the user names no
 * file. The name depends only on the config's path and on the names of entries, so it outlasts
 * other edits. The flow's `main` counter keeps its file when later models come or go.
 */
Path countsFileFor(const Path &folder, const AppConfig &config, const FlowConfig &flow,
                   size_t position, bool main);

/* A counts file that the user has named, and that does not exist yet, takes over the default one.
 */
void takeOverDefaultCounts(const StagePlan &stage);

/* Throws if two elements would keep their counts in one file. */
void examineCountsFiles(const Plan &plan);

} // namespace nnpipe::app
