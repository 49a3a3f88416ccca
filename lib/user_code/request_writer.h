#pragma once

#include "core/user_code.h"
#include "user_code/message.h"

namespace nnpipe::user_code {

/* With `asFloats`, outputs that are not quantised are converted too. */
Message decoderRequest(const Tensors &outputs, Size input, float threshold, bool asFloats);

/* `listed` gets the detections, nested ones too, in the order of the numbers that they are given.
 */
Message scriptRequest(const UserScript::Frame &frame, const FrameResults &results,
                      std::vector<const Detection *> &listed);

Message pictureMessage(const Picture &picture);

} // namespace nnpipe::user_code
