#pragma once

#include "app/chain.h"

namespace nnpipe::app {

/* Starts GStreamer, with our elements in it. */
Machine thisMachine();

} // namespace nnpipe::app
