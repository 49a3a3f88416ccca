#pragma once

#include "backends/tflite/interpreter.h"
#include "backends/tflite/vendors.h"

namespace nnpipe::backend::tflite {

struct Delegated {
    /* The delegate may point into these. */
    Options options;
    std::unique_ptr<Interpreter> interpreter;
    std::string device;
};

/* Prepares the model with the external delegate that the parameters name, or throws. */
Delegated prepareWithExternalDelegate(const NnpipeOpenParams &params, const TfLiteModel &model,
                                      uint32_t threads);

void probeExternalDelegates(const NnpipeProbe &probe);

} // namespace nnpipe::backend::tflite
