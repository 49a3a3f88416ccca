#pragma once

#include <string>
#include <string_view>

namespace nnpipe {

/* Whether it starts with a scheme and "://". A remote model has such a text for its path. */
bool isUrl(std::string_view text);

/* The user and password, with escapes decoded. People rarely escape them, so the last @ counts. */
std::string credentialsOf(const std::string &url);

/* Without those, and with nothing after a ? or #. Text that is no URL stays as it is. */
std::string withoutSecrets(const std::string &url);

} // namespace nnpipe
