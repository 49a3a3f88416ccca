#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nnpipe {

/* Where `results` go, if that is a URI such as mqtt://HOST:PORT/TOPIC. */
struct BrokerAddress {
    struct Server {
        /* An IPv6 address is without its brackets. */
        std::string host;
        int port = 0;
    };

    /* mqtt or kafka. */
    std::string protocol;
    bool secure = false;
    /* Only Kafka may have several. */
    std::vector<Server> servers;
    /* It may hold {stream}. */
    std::string topic;

    static bool isMeant(std::string_view text) { return text.find("://") != text.npos; }
    /* Errors start with `origin`, and never quote the text, which may hold a password. */
    static BrokerAddress parse(std::string_view text, const std::string &origin);

    /* As in "a:9092,b:9092". */
    std::string serverList() const;
    std::string uri() const;
    /* Fills in {stream}. Characters that a topic cannot hold become underscores. */
    std::string topicFor(std::string stream) const;
};

} // namespace nnpipe
