#pragma once

#include "app/plan/plan.h"

/* What the flows of a plan need of each source, beyond its frames and short of all of them. */
namespace nnpipe::app {

/* Sets each source's `original` and `wantedRate`. A source that is blurred gets no `original`. */
void settleSourceUse(Plan &plan);

/* Throws if an input asks for its original stream and cannot or must not have it. */
void validateOriginals(const Plan &plan);

} // namespace nnpipe::app
