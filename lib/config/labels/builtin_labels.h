#pragma once

#include <map>
#include <string>
#include <vector>

namespace nnpipe {

/* The class names of well-known data sets, by the name that `labels` takes. */
const std::map<std::string, std::vector<std::string>> &builtinLabels();

} // namespace nnpipe
