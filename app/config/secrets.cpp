#include "app/config/secrets.h"

#include <algorithm>
#include <array>

#include <unistd.h>

#include "base/text.h"
#include "base/url.h"

namespace nnpipe::app {

namespace {

constexpr size_t kNowhere = std::string_view::npos;

/* The user and password of a URL in a message, where it is not sure that a space ends the URL. */
std::string_view credentialsIn(std::string_view afterScheme)
{
    const std::string_view line = afterScheme.substr(0, afterScheme.find('\n'));
    const std::string_view word = line.substr(0, line.find_first_of(" \t"));
    if (const UserInfo found = findUserInfo(word); found.text)
        return *found.text;
    const std::string_view authority = word.substr(0, word.find_first_of("/?#"));
    const std::optional<HostAndPort> server = readHostAndPort(authority);
    const bool ended = !containsAny(authority, {":"}) ||
                       (server && (authority != word || containsAny(server->host, {".", ":"})));
    return ended ? std::string_view() : findUserInfo(line).text.value_or("");
}

/* The value after an equals sign, if the name before it is one for a secret. */
std::string_view namedSecret(std::string_view text, size_t equals)
{
    constexpr size_t kLongestName = 10;
    const size_t start = equals - std::min(equals, kLongestName);
    const std::string name = toLower(text.substr(start, equals - start));
    const auto endsName = [&](const char *word) { return name.ends_with(word); };
    if (std::ranges::none_of(
            std::initializer_list<const char *>{
                "password", "passwd", "pwd", "loginpas", "psw", "?pw", "&pw", "apikey", "api_key",
                "-pw", "passphrase", "token", "secret", "?pass", "&pass", "?auth", "&auth"},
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

/* A config may have put these anywhere. A short value would be found where it is not meant. */
const std::vector<std::string> &secretVariables()
{
    static const std::vector<std::string> kValues = [] {
        constexpr size_t kShortestSecret = 8;
        std::vector<std::string> values;
        for (char **variable = environ; *variable; variable++) {
            const std::string_view pair = *variable;
            const std::string name = toLower(pair.substr(0, pair.find('=')));
            const auto endsName = [&](const char *word) { return name.ends_with(word); };
            if (pair.size() > name.size() + kShortestSecret &&
                std::ranges::any_of(std::array{"password", "_pass", "token", "secret", "_key"},
                                    endsName))
                values.emplace_back(pair.substr(name.size() + 1));
        }
        return values;
    }();
    return kValues;
}

} // namespace

std::vector<std::string_view> findSecrets(std::string_view text)
{
    constexpr size_t kLongestUrl = 2048;
    std::vector<std::string_view> secrets;
    for (size_t at = 0; at < text.size(); at++) {
        std::string_view secret;
        if (text.substr(at).starts_with("://")) {
            const std::string_view credentials = credentialsIn(text.substr(at + 3, kLongestUrl));
            if (const size_t colon = credentials.find(':'); colon != kNowhere)
                secret = credentials.substr(colon + 1);
        } else if (text[at] == '=') {
            secret = namedSecret(text, at);
        }
        for (const std::string &value : secretVariables()) {
            if (text.substr(at).starts_with(value))
                secret = text.substr(at, value.size());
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
