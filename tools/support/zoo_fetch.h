#pragma once

#include <functional>

#include "config/zoo.h"

namespace nnpipe {

/* The installation's zoo. Throws Error if it has none. */
std::vector<ZooEntry> installedZoo();

std::string urlOf(const ZooFile &file);

/* Downloads what the cache lacks of the named models, and calls `done` for each in turn. */
void fetchModels(const std::vector<std::string> &names,
                 const std::function<void(const ZooEntry &)> &done);

} // namespace nnpipe
