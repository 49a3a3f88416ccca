#pragma once

#include <string>

#include <nlohmann/json.hpp>

namespace nnpipe {

using Json = nlohmann::ordered_json;

/* A model's text may be in any encoding, so bytes that are not UTF-8 are replaced. */
std::string dumpJson(const Json &json, int indent = 2);
void printJson(const Json &json);

} // namespace nnpipe
