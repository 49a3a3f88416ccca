#pragma once

#include "app/chain.h"

namespace nnpipe::app {

/* Starts GStreamer, with our elements in it. */
HostCapabilities probeHost();

} // namespace nnpipe::app
