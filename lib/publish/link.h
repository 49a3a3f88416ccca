#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <stop_token>
#include <string>

#include "core/broker_address.h"

/*
 * What a module in lib/brokers implements. The modules are of the same release as their host, so
 * this is no public interface. Failures are std::runtime_error, whose text is a cause and a remedy.
 */
namespace nnpipe {

/* None of it may ever be shown. */
struct Credentials {
    std::string username;
    std::string password;
    /* For Kafka's SASL. */
    std::string mechanism;
    /* PEM files. */
    std::string authority;
    std::string certificate;
    std::string key;

    bool asksForTls() const { return !authority.empty() || !certificate.empty(); }
};

struct Packet {
    std::string topic;
    /* Kafka keeps the order of the packets that have the same. */
    std::string key;
    std::string payload;
};

/* One connection. After a failure it is thrown away. It belongs to one thread, which it blocks. */
class Link
{
public:
    virtual ~Link() = default;

    /*
     * Returns once the broker has answered for every packet, with the number that it refused as
     * too large. With no packets, it keeps the connection alive.
     */
    virtual size_t deliver(std::span<const Packet> packets) = 0;
};

/* After a stop is requested, the link's calls fail as soon as its library allows. */
using Connect = std::unique_ptr<Link> (*)(const BrokerAddress &address,
                                          const Credentials &credentials,
                                          const std::stop_token &stop);

/* How long a broker may say nothing before the connection counts as lost. */
constexpr std::chrono::seconds kBrokerPatience(15);

struct BrokerModule {
    const char *release;
    Connect connect;
};

} // namespace nnpipe

extern "C" __attribute__((visibility("default"))) const nnpipe::BrokerModule *nnpipe_publisher();
