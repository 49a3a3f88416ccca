#pragma once

#include <stop_token>

#include "app/runtime/pipeline.h"

namespace nnpipe::app {

/* Throws if the first frame of a file or of a sequence of pictures cannot be decoded. */
void tryFirstFrame(const InputConfig &input, const ElementList &elements,
                   const std::stop_token &stop);

/* The error for an input that cannot be played, with its remedy. */
std::string explainFailure(const InputConfig &input, const Failure &failure);

/* For a live source that will be tried again. */
std::string explainLoss(const Failure &failure);

} // namespace nnpipe::app
