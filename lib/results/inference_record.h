#pragma once

#include <span>

#include "core/detector_coverage.h"
#include "model/postprocessor.h"
#include "schedule/inference_request.h"

namespace nnpipe {

/* A threshold that is raised for cleaner results must not show the people below it. */
float blurThreshold(const Postprocessor &postprocessor);

/* As a share of that. From there on, `blur` takes a detection as a hint. */
constexpr float kWeakestForBlur = 0.5F;

/*
 * The record of what the model found in some crops of a request. Each of the predictions'
 * `detections` and `overLimit` counts in full, and each of `excluded` by its score.
 */
std::shared_ptr<const InferenceRecord> recordOf(std::shared_ptr<const void> frameToken,
                                                std::span<const Crop> crops,
                                                const Predictions &predictions, float threshold);

/* Moves the detections below the threshold to `excluded`. */
void excludeWeak(Predictions &predictions, float threshold);

/* The detections that a model on regions is meant to examine, whatever has limited it. */
std::vector<DetectorCoverage::Target> regionTargets(const FrameResults &earlier,
                                                    const SearchScope &scope);

} // namespace nnpipe
