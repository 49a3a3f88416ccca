#pragma once

#include <span>

#include "core/detector_coverage.h"
#include "model/postprocessor.h"
#include "schedule/inference_request.h"

namespace nnpipe {

/* A threshold that is raised for cleaner results must not show the people below it. */
float blurThreshold(const Postprocessor &postprocessor);

/* The lowest score that can be reported, or that `blur` can have a use for. */
float weakestToDecode(const Postprocessor &postprocessor, bool blurs);

/* From this fraction of that threshold, `blur` takes a detection as a hint. */
constexpr float kWeakestForBlur = 0.5F;

/*
 * Records all that the model found in some crops of a request, before anything can drop a part of
 * it. Each detection counts by its score, whether it is to be reported or not.
 */
std::shared_ptr<InferenceRecord> recordOf(std::shared_ptr<const void> frameToken,
                                          std::span<const Crop> crops,
                                          const Predictions &predictions, float threshold);

/*
 * Completes a record once the detections are final: these count in full, under their object ids.
 * An object that is no longer among them stays in the record.
 */
void noteReported(const Predictions &predictions, InferenceRecord &record);

/* Moves the detections below the threshold to `excluded`. */
void excludeWeak(Predictions &predictions,
                 const std::function<float(const Category &)> &thresholdFor);

/* The detections that a model on regions is meant to examine, whatever has limited it. */
std::vector<DetectorCoverage::Target> regionTargets(const FrameResults &earlier,
                                                    const SearchScope &scope, double pixelAspect);

} // namespace nnpipe
