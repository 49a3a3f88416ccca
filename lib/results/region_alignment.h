#pragma once

#include "core/results.h"
#include "model/input_plan.h"
#include "preproc/warp.h"

namespace nnpipe {

/*
 * How a detection is turned upright for a second model. Nothing if its box is to be cut out as it
 * is. Throws if the user has asked for keypoints that it lacks.
 */
std::optional<Warp> alignmentOf(const Detection &parent, const InputPlan &plan, Size frame,
                                const DisplayGeometry &display);

} // namespace nnpipe
