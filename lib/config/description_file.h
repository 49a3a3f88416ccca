#pragma once

#include <optional>

#include "config/description.h"
#include "config/keys.h"

namespace nnpipe {

/* Reads a model description. Paths in it start from `base`, which defaults to its own folder. */
Description readDescription(const Path &path, const std::optional<Path> &base = std::nullopt);

/* Reads one element's settings from a file in the same format. */
Description readConfig(const Path &path, Section section);

} // namespace nnpipe
