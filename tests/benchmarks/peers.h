#pragma once

#include <functional>

#include "core/image.h"
#include "core/input_spec.h"

namespace nnpipe::test {

/* Fills the picture's part of the tensor. Padding is written once, outside the timing. */
using Route = std::function<void(const Image &frame, TensorMemory &tensor)>;

/* Each keeps its buffers between frames, and gives RGB. Only the tuned one takes more than packed
 * NV12 and YUY2. */
Route openCvUsual(const InputSpec &spec, const Rect &picture);
Route openCvTuned(const InputSpec &spec, const Rect &picture);
Route libyuvRoute(const InputSpec &spec, const Rect &picture);

} // namespace nnpipe::test
