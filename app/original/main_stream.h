#pragma once

#include "app/original/original_recorder.h"

namespace nnpipe::app {

/* Receives a camera's larger stream until the stop, and connects again whenever it is lost. */
void receiveMainStream(const SourcePlan &source, OriginalRecorder &recorder, Context &context,
                       const std::stop_token &stop) noexcept;

} // namespace nnpipe::app
