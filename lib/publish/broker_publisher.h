#pragma once

#include <exception>

#include "publish/outbox.h"
#include "publish/sender.h"

namespace nnpipe {

/*
 * Takes one stream's messages to a broker, in order and at least once. One thread keeps the outbox
 * and so the disk, and another the network, so that neither holds up the other, or video. Every
 * method is thread-safe.
 */
class BrokerPublisher
{
public:
    struct Counters {
        bool connected = false;
        uint64_t sent = 0;
        MessageCounts waiting;
        MessageCounts dropped;
        uint64_t spooled = 0;
        uint64_t rejected = 0;
        /* In bytes, of those that wait. */
        MessageCounts cost;
        std::string trouble;
        std::optional<std::string> rejection;
    };

    /* `warn` is called on any thread, and never after the destructor. */
    BrokerPublisher(Outbox::Settings settings, Connect connect, Credentials credentials,
                    MessageCallback warn, RetainedSource retained = {});
    /*
     * Durable messages that have not arrived are left in the spool, and the others in the stream's
     * Backlog. If nobody holds one, it warns of them.
     */
    ~BrokerPublisher();

    /* These four throw if a spool is needed and could not be opened. */

    /* For a live stream. It never waits, and past a limit the oldest messages are dropped. */
    void post(Message message);
    /* Waits until all has arrived, and warns if the time runs out first. */
    void drain(std::chrono::milliseconds longest);

    /* For a finite job. It waits for room, and throws once nothing has moved for `timeout`. */
    void postOrWait(Message message, std::chrono::milliseconds timeout);
    /* Waits in the same way until all has arrived. It also throws if a message was rejected. */
    void finish(std::chrono::milliseconds timeout);

    /* For a few messages of either kind of stream. It neither waits nor drops. */
    void postAtOnce(Message message);

    /* While set, nothing waits. */
    void setInterrupted(bool interrupted);

    Counters counters() const;

private:
    void run() noexcept;
    void pump(Outbox &outbox, Sender &sender);
    void reportStatus(const Sender::Report &report);
    void accept(Message message);
    void waitOrThrow(std::unique_lock<std::mutex> &lock, std::chrono::milliseconds timeout,
                     uint64_t unposted, const std::function<bool()> &done);
    bool hasSentAll() const;
    std::string describeSpooled(const Counters &left) const;
    Counters countersLocked() const;

    const Outbox::Settings settings_;
    const Connect connect_;
    const Credentials credentials_;
    const MessageCallback warn_;
    const RetainedSource retained_;
    /* Only `thread_` uses these. */
    bool troubled_ = false;
    bool saidRefusesRetained_ = false;

    /* Guards the members below it. It is taken after the sender's. */
    mutable std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<Message> incoming_;
    size_t incomingBytes_ = 0;
    /* Messages that are not in the outbox yet, and those dropped since the disk stalled. */
    MessageCounts arriving_;
    MessageCounts turnedAway_;
    MessageCounts arrivingCost_;
    /* Set by the first message of a live stream. */
    bool trims_ = false;
    /* When a message last reached the outbox or left it. */
    std::chrono::steady_clock::time_point moved_;
    /* Whether the user has been told of what is left, or it has been handed on. */
    bool reported_ = false;
    /* Unset until the spool has been read. */
    std::optional<Counters> counters_;
    std::exception_ptr failure_;
    bool woken_ = false;
    bool interrupted_ = false;
    bool stopping_ = false;

    std::thread thread_;
};

} // namespace nnpipe
