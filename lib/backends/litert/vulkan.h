#pragma once

#include <string>

namespace nnpipe::backend::litert {

/* Empty if Vulkan has a device. */
std::string whyNoVulkan();

} // namespace nnpipe::backend::litert
