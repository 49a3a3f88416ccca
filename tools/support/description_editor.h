#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/files.h"

namespace nnpipe {

/*
 * Sets keys under `inference` in a description, which is made if there is none. An empty value
 * removes its key. All else stays as it was typed; where that cannot be done, it throws and
 * changes nothing.
 */
void setInferenceKeys(const Path &file,
                      const std::vector<std::pair<std::string, std::string>> &keys);

} // namespace nnpipe
