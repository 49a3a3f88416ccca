#pragma once

#include <map>

#include <nnpipe/backend.h>

#include "base/installation.h"

namespace nnpipe {

/* The installed modules, by the backend's name. None is opened. */
std::map<std::string, Path> findBackends(const Installation &installation);

/* Opens a module, which stays loaded for the life of the process. Errors name `subject`. */
const NnpipeBackend &loadBackend(const Path &module, const Path &subject);

} // namespace nnpipe
