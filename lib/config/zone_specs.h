#pragma once

#include "config/yaml_file.h"

namespace nnpipe {

enum class ZoneKind { Zone, Line, Ignored };

/* From a mapping by name. */
ZoneSpecs readZoneSpecs(ZoneKind kind, const YamlFile &file, const YamlFile::Entry &entry);

/* From a list of pairs, in which a point that is repeated counts once. */
std::vector<Point> readCorners(ZoneKind kind, const Value &value);

} // namespace nnpipe
