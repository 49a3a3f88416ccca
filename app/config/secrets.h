#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nnpipe::app {

/* In order: the passwords in URLs, the values of names such as password= or user-pw=, and those of
 * environment variables such as CAMERA_PASSWORD. */
std::vector<std::string_view> findSecrets(std::string_view text);

/* The text with *** in place of each secret. */
std::string hideSecrets(std::string_view text);

} // namespace nnpipe::app
