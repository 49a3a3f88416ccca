#pragma once

#include "app/api/request.h"
#include "app/plan/plan.h"

namespace nnpipe::app {

/*
 * Throws Refusal if a change that is not to the input's own `blur` would show what has been hidden:
 * through another model, a higher threshold, or a second input for the same source.
 */
void refuseWeakerBlur(const WriteRequest &request, const Plan &before, const Plan &after,
                      const WrittenSite &written);

} // namespace nnpipe::app
