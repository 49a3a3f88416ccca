#pragma once

#include <string>
#include <vector>

/* The machine's cameras and displays. Nothing is started or changed in finding them. */
namespace nnpipe {

struct Finding {
    std::string name;
    bool usable = false;
    std::string detail;
};

std::vector<Finding> findCameras();
std::vector<Finding> findDisplays();

/* DRM's name for the driver of the first card with a monitor, or empty. */
std::string findDisplayDriver();

} // namespace nnpipe
