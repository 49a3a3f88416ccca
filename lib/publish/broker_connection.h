#pragma once

#include <chrono>
#include <memory>
#include <random>
#include <span>
#include <stop_token>
#include <string>

#include <fmt/core.h>

#include "base/broker_address.h"

/*
 * What a module in lib/publish/brokers implements. The modules are of the same release as their
 * host, so this is no public interface. Failures are std::runtime_error, whose text is a cause and
 * a remedy.
 */
namespace nnpipe {

/* Never print or log any of these. */
struct Credentials {
    std::string username;
    std::string password;
    /* For a webhook, as a bearer token. */
    std::string token;
    /* For Kafka's SASL. */
    std::string mechanism;
    /* PEM files. */
    std::string authority;
    std::string certificate;
    std::string key;
    /* The client's name at the broker. If it is empty, each connection makes one up. */
    std::string clientId;
    /* For MQTT: where it says whether it is online. */
    std::string availabilityTopic;

    bool asksForTls() const { return !authority.empty() || !certificate.empty(); }
};

struct Packet {
    std::string topic;
    /* Kafka keeps packets with the same key in order. */
    std::string key;
    std::string payload;
};

/* The broker's response to one packet. */
enum class Answer {
    None,
    Accepted,
    /* It will never take this one, for its size or its content. */
    Rejected,
    /* The cause may be the packet, or one that passes, such as a missing permission. */
    Refused,
    /* The server can take none just now, and is to be offered the same again. */
    Postponed,
};

/* One connection. After a failure it is thrown away. It belongs to one thread, which it blocks. */
class BrokerConnection
{
public:
    virtual ~BrokerConnection() = default;

    /*
     * Returns once the broker has answered for every packet, with the cause and remedy of any
     * refusal. The answers start as None, and hold what was heard even if it throws. With no
     * packets, it keeps the connection alive.
     */
    virtual std::string deliver(std::span<const Packet> packets, std::span<Answer> answers) = 0;

    /* Has the broker keep the payload as the topic's value. False if it will not. */
    virtual bool retain(const Packet &) { return false; }
    /* The topics that match a filter and have such a value, as far as the broker tells. */
    virtual std::vector<std::string> retainedTopics(const std::string &) { return {}; }
};

/* After a stop is requested, the connection's calls fail as soon as its library allows. */
using Connect = std::unique_ptr<BrokerConnection> (*)(const BrokerAddress &address,
                                                      const Credentials &credentials,
                                                      const std::stop_token &stop);

/* How long a broker may say nothing before the connection counts as lost. */
constexpr std::chrono::seconds kBrokerTimeout(15);

/* 22 letters and digits, which every MQTT broker has to accept. */
inline std::string randomClientId()
{
    std::random_device random;
    return fmt::format("nnpipe{:08x}{:08x}", random(), random());
}

struct BrokerModule {
    const char *release;
    Connect connect;
};

} // namespace nnpipe

extern "C" __attribute__((visibility("default"))) const nnpipe::BrokerModule *nnpipe_publisher();
