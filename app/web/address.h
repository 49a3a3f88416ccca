#pragma once

#include <optional>
#include <string>

namespace nnpipe::app {

struct ListenAddress {
    /* An IP address, without brackets. */
    std::string host = "127.0.0.1";
    /* 0 is any that is free. */
    int port = 8080;

    /* From PORT, ADDRESS or ADDRESS:PORT. What is left out has its default. */
    static std::optional<ListenAddress> parse(const std::string &text);

    bool isVersion6() const { return host.find(':') != std::string::npos; }
    bool isLoopback() const { return host == "::1" || host.starts_with("127."); }
    std::string text() const;
};

} // namespace nnpipe::app
