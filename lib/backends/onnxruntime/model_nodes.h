#pragma once

#include <string>
#include <vector>

namespace nnpipe::backend::ort {

/*
 * The nodes of an ONNX file's main graph as the runtime logs them: "Conv (name)". Constants are
 * left out, since it loads them as weights. Empty for a file of any other kind.
 */
std::vector<std::string> readModelNodes(const char *path);

} // namespace nnpipe::backend::ort
