#pragma once

#include "backends/onnxruntime/log.h"
#include "backends/onnxruntime/provider.h"

namespace nnpipe::backend::ort {

/* Has the session keep or log what countOffload() needs. */
void recordPlacement(OrtSessionOptions *options);

/* How much of the model the provider took. `log` covers the making of the session. */
Offload countOffload(const OrtSession *session, const Provider &provider, const LogCapture &log,
                     const char *modelPath);

} // namespace nnpipe::backend::ort
