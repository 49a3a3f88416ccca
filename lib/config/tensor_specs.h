#pragma once

#include <vector>

#include "config/value.h"
#include "core/tensor_spec.h"

/* JeVois's notations for tensors, as in docs/reference/model-description.md#tensors. */
namespace nnpipe {

/* As in "NHWC:8U:1x299x299x3:AA:0.0078125:128, 16F:1x1001". */
std::vector<TensorSpec> readTensorSpecs(const Value &value);

/* As in "32F:1:5.0, 64S:1x2:width height". */
std::vector<ExtraInput> readExtraInputs(const Value &value);

/* As in "split(*,1,80,64); order(1,0)". */
std::vector<OutputStep> readOutputSteps(const Value &value);

} // namespace nnpipe
