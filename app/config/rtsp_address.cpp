#include "app/config/rtsp_address.h"

#include <algorithm>

#include <glib.h>

#include "base/error.h"
#include "base/text.h"
#include "base/url.h"

namespace nnpipe::app {

RtspAddress RtspAddress::parse(const Value &value)
{
    constexpr int kUsualPort = 8554;
    const auto refuse = [&](const char *fault) {
        return Error(ErrorKind::Settings, "{}: {}.", value.origin, fault);
    };
    if (schemeOf(value.asText()) != "rtsp")
        throw refuse("the only address that an output can have is one such as "
                     "rtsp://127.0.0.1:8554/NAME, which the app then serves");

    const SplitUrl parts = splitUrl(value.text);
    const std::string rest = parts.url.substr(parts.url.find("://") + 3);
    const size_t slash = std::min(rest.find('/'), rest.size());
    HostAndPort server = readHostAndPort(rest.substr(0, slash)).value_or(HostAndPort());
    if (toLower(server.host) == "localhost")
        server.host = "127.0.0.1";
    if (!g_hostname_is_ip_address(server.host.c_str()) || server.port == 0)
        throw refuse("the app serves this address itself, so give an IP address of this machine, "
                     "or 0.0.0.0 for all, and a port from 1 to 65535");

    RtspAddress address = {server.host, server.port.value_or(kUsualPort), rest.substr(slash),
                           parts.user, parts.password.value_or("")};
    const auto suits = [](char c) {
        return g_ascii_isalnum(c) || c == '/' || c == '-' || c == '_' || c == '.';
    };
    if (address.path.size() < 2 || address.path.ends_with('/') ||
        !std::ranges::all_of(address.path, suits))
        throw refuse("end the address in a name of letters, digits, '-', '_' and '.', as in /door");
    const bool loopback = address.host == "::1" || address.host.starts_with("127.");
    if (address.user.empty() != address.password.empty() || (!loopback && address.password.empty()))
        throw refuse("serving video to the network needs a user and a password. Write such as "
                     "rtsp://viewer:${RTSP_PASSWORD}@0.0.0.0:8554/NAME");
    return address;
}

} // namespace nnpipe::app
