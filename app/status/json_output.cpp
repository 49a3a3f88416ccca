#include "app/status/json_output.h"

#include <fmt/core.h>

namespace nnpipe {

std::string dumpJson(const Json &json, int indent)
{
    return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

void printJson(const Json &json)
{
    fmt::print("{}\n", dumpJson(json));
}

} // namespace nnpipe
