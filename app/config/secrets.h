#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nnpipe::app {

/* The passwords in URLs, and the values of names such as password= or user-pw=, in order. */
std::vector<std::string_view> findSecrets(std::string_view text);

/* The text with *** in place of each secret. */
std::string hideSecrets(std::string_view text);

} // namespace nnpipe::app
