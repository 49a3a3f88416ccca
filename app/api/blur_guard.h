#pragma once

#include "app/api/request.h"
#include "app/plan/plan.h"

namespace nnpipe::app {

/*
 * Throws Refusal if the change would show what the config's own file hides of that input or its
 * source. Earlier changes do not count, so that no series of calls can get round it.
 */
void refuseToUndoConfigsBlur(const std::string &input, const AppConfig &running, const Plan &after);

/*
 * Throws Refusal if a change that is not to the input's own `blur` would show what is hidden now:
 * through another model, a higher threshold, or a second input for the same source.
 */
void refuseWeakerBlur(const WriteRequest &request, const Plan &before, const Plan &after,
                      const WrittenSite &written);

} // namespace nnpipe::app
