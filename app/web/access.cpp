#include "app/web/access.h"

#include <algorithm>

#include <glib.h>

#include "app/web/address.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/files.h"
#include "base/handle.h"
#include "base/text.h"

namespace nnpipe::app {

namespace {

constexpr size_t kShortestToken = 16;

} // namespace

std::string readToken(const std::string &file)
{
    const char *variable = g_getenv("NNPIPE_HTTP_TOKEN");
    if (file.empty() && !(variable && *variable))
        return {};
    std::string token(trim(file.empty() ? variable : readText(file, "token file")));
    if (token.size() < kShortestToken ||
        !std::ranges::all_of(token, [](char c) { return g_ascii_isgraph(c); }))
        throw Error(ErrorKind::Settings,
                    "{}: a token has at least {} ASCII characters, and no spaces. Make one with "
                    "'openssl rand -hex 16'.",
                    file.empty() ? "NNPIPE_HTTP_TOKEN" : file, kShortestToken);
    return token;
}

/* Comparing hashes takes a time that says nothing of the token. */
bool holdsToken(std::string_view authorization, const std::string &token)
{
    const std::vector<std::string> parts = words(authorization);
    if (parts.size() != 2)
        return false;
    if (toLower(parts[0]) == "bearer")
        return sha256Of(parts[1]) == sha256Of(token);

    gsize size = 0;
    const Handle<guchar, g_free> decoded(g_base64_decode(parts[1].c_str(), &size));
    const std::string_view pair(reinterpret_cast<const char *>(decoded.get()), size);
    return toLower(parts[0]) == "basic" &&
           sha256Of(pair.substr(pair.find(':') + 1)) == sha256Of(token);
}

bool namesLoopback(const std::string &host)
{
    const std::optional<ListenAddress> address = ListenAddress::parse(host);
    return address && address->isLoopback();
}

/* Browsers send Sec-Fetch-Site only over HTTPS and to loopback, but no proxy changes it. */
bool comesFromAnotherSite(std::string_view fetchSite, std::string_view origin,
                          std::string_view host)
{
    if (!fetchSite.empty())
        return fetchSite != "same-origin";
    return !origin.empty() && !origin.ends_with(fmt::format("://{}", host));
}

} // namespace nnpipe::app
