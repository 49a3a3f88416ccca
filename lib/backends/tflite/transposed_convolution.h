#pragma once

#include "backends/tflite/api.h"

namespace nnpipe::backend::tflite {

/* Adds MediaPipe's operator Convolution2DTransposeBias, if the library takes custom operators. */
void addTransposedConvolution(TfLiteInterpreterOptions *options);

} // namespace nnpipe::backend::tflite
