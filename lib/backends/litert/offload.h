#pragma once

#include "backends/litert/api.h"

namespace nnpipe::backend::litert {

struct Offload {
    int nodes = 0;
    int offloadedNodes = 0;
    int subgraphs = 0;
};

/* Ask before compiling, since an NPU's plug-in empties the model. */
int countNodes(Model *model);

/* What the accelerators of this kind took of the model's nodes. */
Offload offloadOf(CompiledModel *compiled, Hardware hardware, int modelNodes);

} // namespace nnpipe::backend::litert
