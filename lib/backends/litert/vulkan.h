#pragma once

#include <string>
#include <vector>

namespace nnpipe::backend::litert {

struct VulkanDevices {
    std::vector<std::string> gpus;
    std::vector<std::string> emulated;
    /* The reason, if there is neither. */
    std::string absence;
};

VulkanDevices listVulkanDevices();

} // namespace nnpipe::backend::litert
