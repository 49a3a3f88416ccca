#pragma once

#include <set>
#include <string>
#include <vector>

#include <nnpipe/backend.h>

#include "backends/dlr/bundle.h"

namespace nnpipe::backend::dlr {

struct Port {
    std::string name;
    NnpipeType type;
    NnpipeShape shape;
};

/*
 * What a bundle's graph and weights say. The ports are not asked of DLR, which counts the weights
 * in its types and shapes but not in its names, and so mixes them up unless the inputs come first.
 */
struct Graph {
    /* Throws if either file is damaged, or if they do not belong together. */
    static Graph read(const Bundle &bundle);

    std::string json;
    std::vector<Port> inputs;
    /* TVM does not keep their names. */
    std::vector<Port> outputs;
    /* The function of each operator node. */
    std::vector<std::string> functions;
    /* The device types that it was compiled for. Old compilers do not say. */
    std::set<int> devices;
};

} // namespace nnpipe::backend::dlr
