#pragma once

#include "web/board.h"

namespace nnpipe::app {

/* What the page shows. */
std::string statusJson(const StatusStore &store);

/* In Prometheus's text format. */
std::string metricsText(const StatusStore &store);

} // namespace nnpipe::app
