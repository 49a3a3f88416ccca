#pragma once

#include <deque>

#include "core/error.h"
#include "publish/link.h"
#include "publish/spool.h"

namespace nnpipe {

struct Message {
    std::string payload;
    /* It tells of an event or a change, which no later message repeats. */
    bool durable = false;
};

/* By Message::durable. */
using MessageCounts = std::array<uint64_t, 2>;

/* For the messages that are not durable, and so wait in memory. */
constexpr size_t kMostBytesInMemory = size_t{16} << 20;

/*
 * One stream's messages, from when they are made until the broker has them. Durable ones wait in
 * the spool, and the others in memory. Each kind has its own limit, past which the oldest is
 * dropped, and all leave in one order. One thread may use it at a time.
 */
class Outbox
{
public:
    struct Settings {
        BrokerAddress broker;
        std::string stream;
        Path spool;
        size_t spoolBytes = 0;
        /* Otherwise a spool that cannot be opened matters only once a durable message comes. */
        bool needsSpool = false;
    };

    /* It begins with what the spool has from earlier runs. */
    Outbox(Settings settings, Notify warn);

    void add(Message message);
    /* Takes over what streams that are no longer running have left. */
    void adoptOrphans();

    /* The oldest messages. They count as waiting until settleBatch(), and are never dropped. */
    std::vector<Packet> takeBatch();
    /* The broker has answered for the batch, and found `refused` of it too large. */
    void settleBatch(size_t refused);

    bool hasBatchOut() const { return !batch_.empty(); }
    uint64_t sent() const { return sent_; }
    MessageCounts waiting() const;
    /* How many of those would outlast the process. */
    uint64_t spooled() const { return spooled_; }
    MessageCounts dropped() const { return dropped_; }

private:
    struct Item {
        uint64_t order = 0;
        bool durable = false;
        size_t cost = 0;
        /* Its number in the spool, or else its text. */
        std::optional<uint64_t> file;
        std::string payload;
    };

    struct Lane {
        std::deque<Item> items;
        /* With those that are in the batch. */
        size_t cost = 0;
    };

    void queue(Item item);
    void queueSpooled(const std::vector<Spool::Entry> &entries);
    std::optional<Packet> packetOf(Item &item) const;
    void release(const Item &item);
    void warnOnce(const std::string &text);

    const Settings settings_;
    const Notify warn_;
    std::optional<Spool> spool_;
    std::string whyNoSpool_;

    /* By Message::durable. */
    std::array<Lane, 2> lanes_;
    std::vector<Item> batch_;
    uint64_t added_ = 0;
    uint64_t sent_ = 0;
    uint64_t spooled_ = 0;
    MessageCounts dropped_ = {};
    std::vector<std::string> said_;
};

} // namespace nnpipe
