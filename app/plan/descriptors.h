#pragma once

#include "app/plan/plan.h"

namespace nnpipe::app {

/* About how many file descriptors the app has open while it runs the plan. */
size_t descriptorsFor(const Plan &plan);

/* Raises the process's soft limit as far as any config may need. */
void raiseDescriptorLimit();

/* Throws if the hard limit is too low for the plan. */
void validateDescriptors(const Plan &plan, const Path &config);

} // namespace nnpipe::app
