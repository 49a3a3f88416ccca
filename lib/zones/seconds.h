#pragma once

#include "core/frame_stamp.h"

namespace nnpipe {

inline float secondsOf(StreamTime time)
{
    return std::chrono::duration<float>(time).count();
}

} // namespace nnpipe
