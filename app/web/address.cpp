#include "app/web/address.h"

#include <arpa/inet.h>

#include <fmt/core.h>

#include "base/text.h"
#include "base/url.h"

namespace nnpipe::app {

std::optional<ListenAddress> ListenAddress::parse(const std::string &text)
{
    ListenAddress address;
    const bool lacksHost = text.empty() || text.starts_with(':');
    const std::string prefix = lacksHost ? "localhost" : parseNumber(text) ? "localhost:" : "";
    const std::optional<HostAndPort> given = readHostAndPort(prefix + text);
    if (!given || text.ends_with(':'))
        return std::nullopt;
    address.port = given->port.value_or(address.port);
    if (toLower(given->host) == "localhost")
        return address;

    address.host = toLower(given->host);
    in6_addr binary = {};
    if (inet_pton(address.isVersion6() ? AF_INET6 : AF_INET, address.host.c_str(), &binary) != 1)
        return std::nullopt;
    return address;
}

std::string ListenAddress::text() const
{
    return fmt::format("{}:{}", isVersion6() ? "[" + host + "]" : host, port);
}

} // namespace nnpipe::app
