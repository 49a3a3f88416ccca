#pragma once

#include "core/results.h"
#include "schedule/inference_request.h"

namespace nnpipe {

/* What becomes of inputs, and of outputs in the shape of a picture. They cannot be blurred. */
enum class PictureTensors : uint8_t { Keep, Withhold };

/*
 * Adds the tensors of the newest request that came with a frame: its outputs, or its inputs if it
 * has not run. A region's go into its detection. `toPredictions` starts from the request's frame.
 */
void keepTensors(const InferenceMetaData &metaData, const Transform &toPredictions,
                 Predictions &predictions, PictureTensors pictures = PictureTensors::Keep);

} // namespace nnpipe
