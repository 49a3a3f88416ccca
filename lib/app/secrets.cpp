#include "app/secrets.h"

#include <algorithm>

#include <glib.h>

#include "core/handle.h"
#include "core/text.h"

namespace nnpipe::app {

namespace {

constexpr size_t kNowhere = std::string_view::npos;

/* What stands before the @ that ends it, given all that follows "://". It is empty if none does. */
std::string_view credentialsIn(std::string_view rest, std::string_view urlEnders)
{
    rest = rest.substr(0, rest.find('\n'));
    const std::string_view url = rest.substr(0, rest.find_first_of(urlEnders));
    const std::string_view authority = url.substr(0, url.find('/'));
    const size_t colon = authority.find(':');
    const bool plainHost = colon == kNowhere || authority.starts_with('[') ||
                           parseInteger(authority.substr(colon + 1), 0, 65535);
    /* A password that starts with digits and a slash looks like a port, so hosts need a dot. */
    const std::string_view host = authority.substr(0, colon);
    const bool doubtful = colon != kNowhere && !mentions(host, {".", "[", "localhost"});

    size_t at = (doubtful || !plainHost ? url : authority).rfind('@');
    if (at == kNowhere && !plainHost)
        at = rest.find('@');
    return at == kNowhere ? std::string_view() : rest.substr(0, at);
}

std::string decoded(std::string_view text)
{
    const Handle<char, g_free> plain(g_uri_unescape_string(std::string(text).c_str(), nullptr));
    return plain && g_utf8_validate(plain.get(), -1, nullptr) ? plain.get() : std::string(text);
}

/* The value after an equals sign, if the name before it is one for a secret. */
std::string_view namedSecret(std::string_view text, size_t equals)
{
    constexpr size_t kLongestName = 10;
    const size_t start = equals - std::min(equals, kLongestName);
    const std::string name = toLower(text.substr(start, equals - start));
    const auto endsName = [&](const char *word) { return name.ends_with(word); };
    if (std::ranges::none_of(std::initializer_list<const char *>{"password", "passwd", "pwd", "-pw",
                                                                 "passphrase", "token", "secret",
                                                                 "?pass", "&pass", "?auth",
                                                                 "&auth"},
                             endsName))
        return {};

    std::string_view value = text.substr(equals + 1);
    /* Pipeline graphs put a backslash before a quote. */
    for (const std::string_view quote : {"\"", "'", "\\\""}) {
        if (value.starts_with(quote)) {
            value.remove_prefix(quote.size());
            return value.substr(0, value.find(quote));
        }
    }
    return value.substr(0, value.find_first_of("& \t\n\"'\\"));
}

} // namespace

Address splitAddress(const std::string &url)
{
    const size_t start = url.find("://") + 3;
    const std::string_view credentials = credentialsIn(std::string_view(url).substr(start), "");
    if (credentials.empty())
        return {url};
    const size_t colon = credentials.find(':');
    return {url.substr(0, start) + url.substr(start + credentials.size() + 1),
            decoded(credentials.substr(0, colon)),
            colon == kNowhere ? "" : decoded(credentials.substr(colon + 1))};
}

std::vector<std::string_view> findSecrets(std::string_view text)
{
    constexpr size_t kLongestUrl = 2048;
    std::vector<std::string_view> secrets;
    for (size_t at = 0; at < text.size(); at++) {
        std::string_view secret;
        if (text.substr(at).starts_with("://")) {
            const std::string_view credentials =
                credentialsIn(text.substr(at + 3, kLongestUrl), " \t");
            if (const size_t colon = credentials.find(':'); colon != kNowhere)
                secret = credentials.substr(colon + 1);
        } else if (text[at] == '=') {
            secret = namedSecret(text, at);
        }
        if (!secret.empty()) {
            secrets.push_back(secret);
            at = secret.end() - text.begin() - 1;
        }
    }
    return secrets;
}

std::string hideSecrets(std::string_view text)
{
    std::string hidden;
    const char *from = text.data();
    for (const std::string_view secret : findSecrets(text)) {
        hidden.append(from, secret.data()) += "***";
        from = secret.data() + secret.size();
    }
    return hidden.append(from, text.data() + text.size());
}

} // namespace nnpipe::app
