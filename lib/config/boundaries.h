#pragma once

#include "config/yaml_file.h"

namespace nnpipe {

enum class BoundaryKind { Zone, Line };

/* From a mapping by name. */
Boundaries readBoundaries(BoundaryKind kind, const YamlFile &file, const YamlFile::Entry &entry);

/* From the same mapping on one line, as a property holds it. */
Boundaries readBoundaries(BoundaryKind kind, const Value &value);

} // namespace nnpipe
