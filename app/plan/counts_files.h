#pragma once

#include "app/plan/plan.h"

namespace nnpipe::app {

/* What stands for a user's text in the name of a file. */
std::string nameDigestOf(const std::string &text);

/* A name for what is stored of this config, which no other config has. */
std::string stateNameOf(const Path &config);

/*
 * Where the nnpostproc of the flow's model at `position` keeps its counts, if the user names no
 * file. The name depends only on the config's path and on the names of the flow's input and models,
 * so it outlasts other edits.
 */
Path countsFileFor(const Path &folder, const AppConfig &config, const FlowConfig &flow,
                   size_t position);

/* A folder beside those, for all inputs of the config with this one's source and stated size. */
Path sourceFolderFor(const Path &folder, const AppConfig &config, const InputConfig &input);

/* Of two counts files. */
bool haveModelInCommon(const Path &a, const Path &b);

/* Throws if two elements would keep their counts in one file. */
void validateCountsFiles(const Plan &plan);

} // namespace nnpipe::app
