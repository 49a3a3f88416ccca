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
class Courier
{
public:
    struct Figures {
        bool connected = false;
        uint64_t sent = 0;
        MessageCounts waiting = {};
        MessageCounts dropped = {};
        uint64_t spooled = 0;
    };

    /* `warn` is called on any thread, and never after the destructor. */
    Courier(Outbox::Settings settings, Connect connect, Credentials credentials, Notify warn);
    /* Durable messages that have not arrived are left in the spool. */
    ~Courier();

    /* It never waits. It throws if a spool is needed and could not be opened. */
    void post(Message message);
    /* Waits until all has arrived, and warns if the time runs out first. */
    void drain(std::chrono::milliseconds longest);
    /* While set, drain() does not wait. */
    void setInterrupted(bool interrupted);

    Figures figures() const;

private:
    void keep() noexcept;
    void tend(Outbox &outbox, Sender &sender);
    void hear(const Sender::News &news);
    Figures figuresLocked() const;

    const Outbox::Settings settings_;
    const Connect connect_;
    const Credentials credentials_;
    const Notify warn_;
    /* It belongs to the keeping thread. */
    bool troubled_ = false;

    /* Guards the members below it. It is taken after the sender's. */
    mutable std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<Message> incoming_;
    size_t incomingBytes_ = 0;
    /* Those that are not in the outbox yet, and those that never will be since the disk stalled. */
    MessageCounts arriving_ = {};
    MessageCounts turnedAway_ = {};
    /* Unset until the spool has been read. */
    std::optional<Figures> figures_;
    std::exception_ptr failure_;
    bool woken_ = false;
    bool interrupted_ = false;
    bool stopping_ = false;

    std::thread thread_;
};

} // namespace nnpipe
