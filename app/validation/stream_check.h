#pragma once

#include "app/validation/preflight.h"

namespace nnpipe::app {

/* Looks at each flow's zones, blur, broker and saved files, for a config that was understood. */
void validateStreams(const AppConfig &config, const std::vector<ModelTraits> &traits,
                     const HostCapabilities &host, Purpose purpose, Diagnostics &diagnostics,
                     const AppConfig *running);

} // namespace nnpipe::app
