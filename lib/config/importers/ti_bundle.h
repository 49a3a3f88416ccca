#pragma once

#include <optional>

#include "config/model_source.h"

namespace nnpipe {

/* The param.yaml of a TI bundle, given its folder or a file of that kind. */
std::optional<Path> findTiParameters(const Path &path);

ModelSource readTiBundle(const Path &parameters);

} // namespace nnpipe
