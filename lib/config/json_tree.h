#pragma once

#include <optional>
#include <string>

#include <yaml-cpp/yaml.h>

namespace nnpipe {

/*
 * Parses JSON into the nodes that YAML is parsed into, so that one reader serves both. Repeated
 * keys are kept, and nodes have no line numbers. Returns nothing if the text is not JSON, or is
 * beyond the limits in yaml_text.h.
 */
std::optional<YAML::Node> parseJsonTree(const std::string &text);

} // namespace nnpipe
