#pragma once

#include <string>

#include "graph/flat_table.h"
#include "graph/graph.h"

namespace nnpipe::graph {

DataType tfliteType(int code);
std::string tfliteOperatorName(int code);

/* Adds a built-in operator's options. `kind` is their place in the schema's union. */
void addBuiltinOptions(int kind, const FlatTable &options, GraphNode &node);
/* Adds a custom operator's options, if they are a FlexBuffers map. */
void addCustomOptions(std::string_view bytes, GraphNode &node);

} // namespace nnpipe::graph
