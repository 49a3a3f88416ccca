#include "app/web/address.h"

#include <arpa/inet.h>

#include <fmt/core.h>

#include "base/text.h"

namespace nnpipe::app {

std::optional<ListenAddress> ListenAddress::parse(const std::string &text)
{
    ListenAddress address;
    const size_t colon = text.ends_with(']') ? std::string::npos : text.rfind(':');
    std::string host = toLower(text.substr(0, colon));
    const std::optional<int> port = parseInteger(text.substr(colon + 1), 0, 65535);
    if (colon != std::string::npos && !port)
        return std::nullopt;
    address.port = port.value_or(address.port);
    if (host.empty() || host == "localhost" || (port && colon == std::string::npos))
        return address;

    const bool bracketed = host.starts_with('[') && host.ends_with(']');
    address.host = bracketed ? host.substr(1, host.size() - 2) : host;
    in6_addr binary = {};
    if (inet_pton(bracketed ? AF_INET6 : AF_INET, address.host.c_str(), &binary) != 1)
        return std::nullopt;
    return address;
}

std::string ListenAddress::text() const
{
    return fmt::format("{}:{}", isVersion6() ? "[" + host + "]" : host, port);
}

} // namespace nnpipe::app
