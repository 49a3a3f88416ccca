#pragma once

#include <string>
#include <vector>

#include "backends/openvino/api.h"

namespace nnpipe::backend::openvino {

struct ModelFile {
    Owned<ov_model> model;
    bool frozen;
    /* The operators in the file, or -1. The C API does not list them. */
    int32_t nodes;
};

/*
 * Goes by the content, whatever the extension. A frozen graph is cut at `outputs`, if there are
 * any; they then have the names that FrozenGraph::outputName() gives.
 */
ModelFile readModel(const ov_core *core, const std::string &path,
                    const std::vector<std::string> &outputs);

} // namespace nnpipe::backend::openvino
