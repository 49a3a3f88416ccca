#include "base/url.h"

#include <algorithm>
#include <cstring>

#include <glib.h>

#include "base/error.h"
#include "base/handle.h"
#include "base/text.h"

namespace nnpipe {

namespace {

constexpr std::string_view kAfterScheme = "://";
constexpr size_t kNowhere = std::string_view::npos;

size_t startOfAuthority(std::string_view url)
{
    return url.find(kAfterScheme) + kAfterScheme.size();
}

std::string decoded(std::string_view text)
{
    const Handle<char, g_free> plain(g_uri_unescape_string(std::string(text).c_str(), nullptr));
    return plain && g_utf8_validate(plain.get(), -1, nullptr) ? plain.get() : std::string(text);
}

/*
 * The start of a user and password can look like a host, as in "admin:12/34@cam". A name with a
 * dot, or a usual port, is taken to be a real one.
 */
bool isSurelyAHost(const HostAndPort &server)
{
    const int port = server.port.value_or(0);
    return containsAny(server.host, {".", ":"}) || server.host == "localhost" || port == 80 ||
           port == 443 || port == 554 || (port >= 8000 && port < 9000);
}

/* Whether the @ at this place in a path and query is in the value of a parameter. */
bool isInParameter(std::string_view text, size_t at)
{
    return text.find('=', text.find('?')) < at;
}

/* The last @ in a path and query that a host could follow. */
size_t lastPossibleEnd(std::string_view text)
{
    size_t last = kNowhere;
    for (size_t at = text.find('@'); at != kNowhere && !isInParameter(text, at);
         at = text.find('@', at + 1)) {
        const std::string_view next = text.substr(at + 1, text.find_first_of("/?#", at) - at - 1);
        if (next.find_first_not_of("0123456789") != kNowhere)
            last = at;
    }
    return last;
}

} // namespace

std::string schemeOf(std::string_view text)
{
    const Handle<char, g_free> scheme(g_uri_parse_scheme(std::string(text).c_str()));
    const bool found = scheme && text.substr(std::strlen(scheme.get())).starts_with(kAfterScheme);
    return found ? toLower(scheme.get()) : "";
}

bool isUrl(std::string_view text)
{
    return !schemeOf(text).empty();
}

std::optional<HostAndPort> readHostAndPort(std::string_view text)
{
    char *host = nullptr;
    int port = -1;
    const bool valid = text.find_first_of(std::string_view("/?#@ \0", 6)) == kNowhere &&
                       g_uri_split_network(fmt::format("x://{}", text).c_str(), G_URI_FLAGS_NONE,
                                           nullptr, &host, &port, nullptr);
    const Handle<char, g_free> owned(host);
    if (!valid || !host || !*host)
        return std::nullopt;
    return HostAndPort{host, port < 0 ? std::nullopt : std::optional(port)};
}

std::optional<std::string> pathOfUrl(const std::string &url)
{
    const auto flags = static_cast<GUriFlags>(G_URI_FLAGS_ENCODED | G_URI_FLAGS_PARSE_RELAXED);
    const Handle<GUri, g_uri_unref> uri(g_uri_parse(url.c_str(), flags, nullptr));
    const char *host = uri ? g_uri_get_host(uri.get()) : nullptr;
    return host && *host ? std::optional<std::string>(g_uri_get_path(uri.get())) : std::nullopt;
}

UserInfo findUserInfo(std::string_view afterScheme)
{
    const std::string_view text = afterScheme;
    const auto upTo = [&](size_t at, bool ambiguous) {
        return at == kNowhere ? UserInfo() : UserInfo{text.substr(0, at), ambiguous};
    };
    const std::string_view authority = text.substr(0, text.find_first_of("/?#"));
    const size_t colon = authority.find(':');

    /* The first pass reads it as the standard does. Each later one tries the next @. */
    for (size_t from = 0; from != kNowhere;) {
        const size_t end = std::min(text.find_first_of("/?#", from), text.size());
        const size_t at = text.substr(0, end).rfind('@');
        const size_t start = at == kNowhere ? 0 : at + 1;
        const std::string_view candidate = text.substr(start, end - start);
        const std::optional<HostAndPort> server = readHostAndPort(candidate);
        if (colon == kNowhere || (server && isSurelyAHost(*server)))
            return upTo(at, false);
        if (server) {
            const size_t other = lastPossibleEnd(text.substr(end));
            return other == kNowhere ? upTo(at, false) : upTo(end + other, true);
        }

        from = text.find('@', end);
        if (from == kNowhere)
            return upTo(at, at != kNowhere && at > authority.size());
        /* A mistyped port must not turn a part of the path into the host. */
        if (isInParameter(text, from) || (at != kNowhere && containsAny(candidate, {":"})) ||
            authority.find_first_not_of("0123456789", colon + 1) == kNowhere)
            break;
    }
    return upTo(text.rfind('@'), true);
}

SplitUrl splitUrl(const std::string &url)
{
    if (!isUrl(url))
        return {url};
    const size_t start = startOfAuthority(url);
    const UserInfo found = findUserInfo(std::string_view(url).substr(start));
    if (found.ambiguous)
        throw Error(ErrorKind::Settings,
                    "{}...@{}: it is not clear whether the @ in this URL ends a password. "
                    "Percent-encode the password, with %2F for /, %3F for ?, %23 for # and %40 for "
                    "@, and write %40 for an @ in the path.",
                    url.substr(0, start), withoutSecrets(url).substr(start));

    SplitUrl split = {url};
    if (found.text) {
        const size_t colon = found.text->find(':');
        split.user = decoded(found.text->substr(0, colon));
        if (colon != kNowhere)
            split.password = decoded(found.text->substr(colon + 1));
        split.url.erase(start, found.text->size() + 1);
    }
    /* GStreamer's RTSP parser does not end a host at a #. */
    if (const size_t end = split.url.find_first_of("/?#", start);
        end != kNowhere && split.url[end] == '#')
        split.url.insert(end, "/");
    return split;
}

std::string credentialsOf(const std::string &url)
{
    const SplitUrl split = splitUrl(url);
    return split.password ? split.user + ":" + *split.password : split.user;
}

std::string withoutSecrets(const std::string &url)
{
    if (!isUrl(url))
        return url;
    std::string plain = url;
    const size_t start = startOfAuthority(url);
    if (const UserInfo found = findUserInfo(std::string_view(url).substr(start)); found.text)
        plain.erase(start, found.text->size() + 1);
    const size_t query = plain.find_first_of("?#");
    return query == kNowhere ? plain : plain.substr(0, query + 1);
}

} // namespace nnpipe
