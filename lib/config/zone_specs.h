#pragma once

#include "config/yaml_file.h"

namespace nnpipe {

enum class ZoneKind { Zone, Line };

/* From a mapping by name. */
ZoneSpecs readZoneSpecs(ZoneKind kind, const YamlFile &file, const YamlFile::Entry &entry);

/* From the same mapping on one line, as a property holds it. */
ZoneSpecs readZoneSpecs(ZoneKind kind, const Value &value);

} // namespace nnpipe
