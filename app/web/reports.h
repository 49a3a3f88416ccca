#pragma once

#include "app/status/status_store.h"

namespace nnpipe::app {

/* What the page shows. */
std::string statusJson(const StatusStore &store);

/* In Prometheus's text format. */
std::string metricsText(const StatusStore &store);

} // namespace nnpipe::app
