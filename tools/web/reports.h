#pragma once

#include "web/board.h"

namespace nnpipe::app {

/* What the page shows. */
std::string statusJson(const Board &board);

/* In Prometheus's text format. */
std::string metricsText(const Board &board);

} // namespace nnpipe::app
