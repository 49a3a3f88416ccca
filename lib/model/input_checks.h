#pragma once

#include "model/input_plan.h"

/* The checks of planInput(). They throw for settings that conflict, or add warnings. */
namespace nnpipe {

/* Warns of a normalisation that leaves an integer input few levels. */
void warnOfFewLevels(const Model &model, InputPlan &plan);

/* Checks `tiles` and `regions`, and drops the defaults for regions if there are none. */
void settleCoverage(const Model &model, InputPlan &plan);

/* Checks `motion-gate` and `fit`. */
void checkGateAndFit(const Model &model, const PreprocessSettings &settings);

/* Warns if the user's labels replace a bundle's, which were mapped to the model's ids. */
void warnOfLabels(const Model &model, const PostprocessSettings &given, InputPlan &plan);

/* Chooses what turns a region upright. */
void settleAlignment(const Model &model, InputPlan &plan);
/* For `min-side` and `widen`. */
void checkOwnSizes(const Model &model, const InputPlan &plan);

} // namespace nnpipe
