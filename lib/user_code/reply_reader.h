#pragma once

#include "core/results.h"
#include "user_code/message.h"

/* Both throw std::logic_error, with the cause for the user, and then change nothing. */
namespace nnpipe::user_code {

Predictions readDecoded(const Message &reply);

/* `listed` is what scriptRequest() gave for these results. */
void applyScriptReply(const Message &reply, const std::vector<const Detection *> &listed,
                      FrameResults &results);

} // namespace nnpipe::user_code
