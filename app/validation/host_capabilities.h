#pragma once

#include "app/plan/element_list.h"

namespace nnpipe::app {

/* Starts GStreamer, with our elements in it. */
HostCapabilities probeHost();

} // namespace nnpipe::app
