#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nnpipe::app {

struct Address {
    /* Without the user and password. */
    std::string url;
    std::string user;
    std::string password;
};

/* People rarely escape a password, so it may hold @, / or spaces. Escapes are decoded. */
Address splitAddress(const std::string &url);

/* The passwords in URLs, and the values of names such as password= or user-pw=, in order. */
std::vector<std::string_view> findSecrets(std::string_view text);

/* The text with stars for those. */
std::string hideSecrets(std::string_view text);

} // namespace nnpipe::app
