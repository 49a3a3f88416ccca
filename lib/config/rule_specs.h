#pragma once

#include "config/yaml_file.h"

namespace nnpipe {

/* From a mapping by class. */
ClassLimits readClassLimits(const YamlFile &file, const YamlFile::Entry &entry);

GroundSpec readGroundSpec(const YamlFile &file, const YamlFile::Entry &entry);

} // namespace nnpipe
