#include "core/url.h"

#include <algorithm>

#include <glib.h>

#include "core/handle.h"

namespace nnpipe {

namespace {

constexpr std::string_view kAfterScheme = "://";

size_t startOfAuthority(std::string_view url)
{
    return url.find(kAfterScheme) + kAfterScheme.size();
}

} // namespace

bool isUrl(std::string_view text)
{
    const size_t end = text.find(kAfterScheme);
    return end != std::string_view::npos && end > 0 &&
           std::ranges::all_of(text.substr(0, end),
                               [](char c) { return g_ascii_isalnum(c) || c == '+'; });
}

std::string credentialsOf(const std::string &url)
{
    const size_t end = url.rfind('@');
    if (!isUrl(url) || end == std::string::npos)
        return "";
    const size_t start = startOfAuthority(url);
    const std::string written = url.substr(start, end - start);
    const Handle<char, g_free> decoded(g_uri_unescape_string(written.c_str(), nullptr));
    return decoded ? decoded.get() : written;
}

std::string withoutSecrets(const std::string &url)
{
    if (!isUrl(url))
        return url;
    std::string plain = url;
    const size_t start = startOfAuthority(url);
    if (const size_t at = url.rfind('@'); at != std::string::npos)
        plain.erase(start, at + 1 - start);
    const size_t query = plain.find_first_of("?#");
    return query == std::string::npos ? plain : plain.substr(0, query + 1);
}

} // namespace nnpipe
