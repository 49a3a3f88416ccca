#pragma once

#include "app/config/app_config.h"

namespace nnpipe::app {

/* The same for each spelling of one file or address. It holds no password. */
std::string identityOfSource(const std::string &source);

/* Whether two inputs have a file or an address in common, however each of them spells it. */
bool showSameCamera(const InputConfig &one, const InputConfig &other);

} // namespace nnpipe::app
