#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nnpipe {

/* Where `results` go, if that is a URI such as mqtt://HOST:PORT/TOPIC. A webhook counts too. */
struct BrokerAddress {
    struct Server {
        /* An IPv6 address is without its brackets. */
        std::string host;
        int port = 0;
    };

    /* mqtt, kafka or webhook. */
    std::string protocol;
    bool secure = false;
    /* Only Kafka may have several. */
    std::vector<Server> servers;
    /* It may hold {stream}. A webhook's is its path and query. */
    std::string topic;

    static bool isMeant(std::string_view text) { return text.find("://") != text.npos; }
    /* Errors start with `origin`, and never quote the text, which may hold a password. */
    static BrokerAddress parse(std::string_view text, const std::string &origin);

    bool isWebhook() const { return protocol == "webhook"; }
    /* For messages: "broker" or "server". */
    const char *noun() const { return isWebhook() ? "server" : "broker"; }
    const char *remedyForRejection() const
    {
        return isWebhook() ? "Its log says why."
                           : "If they are too large, raise its limit, or lower max-detections.";
    }
    /* For messages. Much of a webhook's address is left out, since it is often a secret. */
    std::string name() const;

    /* As in "a:9092,b:9092". */
    std::string serverList() const;
    std::string uri() const;
    /* Fills in {stream}. Characters that a topic cannot hold become underscores. */
    std::string topicFor(std::string stream) const;
    /* For MQTT: the topic below which what is retained of a stream lies. */
    std::string statusTopicFor(const std::string &stream) const;
};

} // namespace nnpipe
