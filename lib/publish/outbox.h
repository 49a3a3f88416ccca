#pragma once

#include <deque>

#include "base/error.h"
#include "publish/backlog.h"
#include "publish/message.h"
#include "publish/sender.h"
#include "publish/spool.h"

namespace nnpipe {

/* The limit for transient messages. */
constexpr size_t kMostBytesInMemory = size_t{16} << 20;

/*
 * One stream's messages, from when they are made until the broker has them. Durable ones wait in
 * the spool, and the others in memory. All leave in one order. One thread may use it at a time.
 *
 * A refusal may be for one message or for all. So a message that is refused several times is set
 * aside, and the next is tried. It is given up only if the broker takes a later one and then still
 * refuses it.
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

        /* In bytes. */
        MessageCounts limits() const
        {
            return {.transient = kMostBytesInMemory, .durable = spoolBytes};
        }
    };

    /* It begins with what the spool and the backlog have from earlier streams. */
    Outbox(Settings settings, MessageCallback warn);

    void add(Message message);
    /* Drops the oldest messages of each kind that is past its limit. */
    void trim();
    /* Stores the durable messages that the spool could not take earlier. False if any are left. */
    bool spoolWaiting();
    /* Takes over what streams that are no longer running have left. */
    void adoptOrphans();
    /* Call this last. Moves the messages in memory to the backlog; false if there is none. */
    bool leaveToBacklog();

    /* The next messages to try. They count as waiting until settleBatch(), and are not trimmed. */
    Batch takeBatch();
    /* There is an answer for each packet. */
    void settleBatch(std::span<const Answer> answers);

    bool hasBatchOut() const { return !batch_.empty(); }
    uint64_t sent() const { return sent_; }
    MessageCounts waiting() const;
    /* How many of those would outlast the process. */
    uint64_t spooled() const { return spooled_; }
    MessageCounts cost() const { return cost_; }
    MessageCounts dropped() const { return dropped_; }
    /* How many of this stream's messages the broker would not take. */
    uint64_t rejected() const { return rejected_; }

private:
    struct Item {
        uint64_t order = 0;
        bool durable = false;
        size_t cost = 0;
        /* Its number in the spool, or else its text. */
        std::optional<uint64_t> file;
        std::string payload;
        /* These two are known once it has been in a batch. */
        std::string topic;
        size_t bytes = 0;
        /* After a failure it is sent alone, to show whether it is the cause. */
        bool alone = false;
        int refusals = 0;
    };

    /* Each is oldest first. */
    using Queues = PerKind<std::deque<Item>>;

    static std::deque<Item> &oldestOf(Queues &queues);
    static void insert(Queues &queues, Item item);

    void dropOverLimit(std::deque<Item> &items, const char *warning);
    void queue(Item item);
    void queueSpooled(const std::vector<Spool::Entry> &entries);
    void queueEarlier(const std::vector<Spool::Entry> &files, std::vector<Backlog::Entry> messages);
    void store(Item &item);
    void moveToBatch(std::deque<Item> &items, Batch &batch);
    void settleRefused(Item item);
    void reject(const Item &item);
    void release(const Item &item);
    void warnOnce(const std::string &text);

    const Settings settings_;
    const MessageCallback warn_;
    std::optional<Spool> spool_;

    Queues queued_;
    Queues setAside_;
    std::vector<Item> batch_;
    /* Whether the last batch was a message that had been set aside. */
    bool retried_ = false;
    /* Of the last message that the broker took, and the size of the largest. */
    uint64_t acceptedOrder_ = 0;
    std::string acceptedTopic_;
    size_t acceptedBytes_ = 0;

    uint64_t added_ = 0;
    uint64_t sent_ = 0;
    uint64_t spooled_ = 0;
    uint64_t rejected_ = 0;
    MessageCounts cost_;
    MessageCounts dropped_;
    std::vector<std::string> said_;
};

} // namespace nnpipe
