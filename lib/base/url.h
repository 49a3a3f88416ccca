#pragma once

#include <optional>
#include <string>
#include <string_view>

/*
 * URLs are parsed by GUri. Only findUserInfo() is more lenient than the standard, and it runs
 * first.
 */
namespace nnpipe {

/* In lower case. It is empty unless the text starts with a scheme and "://". */
std::string schemeOf(std::string_view text);

/* A remote model has a URL for its path. */
bool isUrl(std::string_view text);

struct HostAndPort {
    /* An IPv6 address is without its brackets. */
    std::string host;
    std::optional<int> port;
};

/* Reads HOST or HOST:PORT, with nothing before or after it. */
std::optional<HostAndPort> readHostAndPort(std::string_view text);

/* The path with its escapes as typed. Nothing unless it is a valid URL with a host. */
std::optional<std::string> pathOfUrl(const std::string &url);

struct UserInfo {
    /* The user and password as they are typed, without the @. It is a view of the argument. */
    std::optional<std::string_view> text;
    /* It is not sure where they end, so `text` is the most that they could be. */
    bool ambiguous = false;
};

/*
 * Looks in what follows a URL's "://". People rarely escape a password, so it may hold @, and also
 * /, ? or # where what stands before that cannot be a host. An @ after a host never moves it.
 */
UserInfo findUserInfo(std::string_view afterScheme);

struct SplitUrl {
    /* Without the user and password. */
    std::string url;
    /* With escapes decoded. */
    std::string user;
    std::optional<std::string> password;
};

/* Takes the user and password out of a URL. Throws if the host is ambiguous. */
SplitUrl splitUrl(const std::string &url);

/* USER:PASSWORD, from splitUrl(). */
std::string credentialsOf(const std::string &url);

/* The URL without user, password, query or fragment. Text that is no URL stays as it is. */
std::string withoutSecrets(const std::string &url);

} // namespace nnpipe
