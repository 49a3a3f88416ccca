#pragma once

#include <string>

#include "core/results.h"

namespace nnpipe {

/* One line of JSON, without its line end. It is the same in every locale. */
std::string toJson(const Results &results);

} // namespace nnpipe
