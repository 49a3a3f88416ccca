#pragma once

#include "app/preflight.h"

namespace nnpipe::app {

/* Looks at each flow's zones, blur, broker and saved files, for a config that was understood. */
void examineStreams(const AppConfig &config, const std::vector<ModelTraits> &traits,
                    const Machine &machine, Purpose purpose, Problems &problems);

} // namespace nnpipe::app
