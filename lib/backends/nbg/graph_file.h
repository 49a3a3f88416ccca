#pragma once

#include "backends/nbg/port.h"

namespace nnpipe::backend::vx {

/* What the header of a network binary graph (.nb) says. */
struct GraphFile {
    /* Throws if it is no such file, or is damaged. */
    static GraphFile read(const char *path);

    /* Such as "1.30". */
    std::string format;
    /* The NPU model that it was compiled for. */
    uint32_t target = 0;
    /* Both are empty if the format is not a known one. */
    std::vector<Port> inputs;
    std::vector<Port> outputs;
    /* 0 if the format is not a known one. */
    int32_t layers = 0;
    /* The driver runs some of the layers on the CPU. */
    bool hasSoftwareLayers = false;
};

} // namespace nnpipe::backend::vx
