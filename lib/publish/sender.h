#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "publish/broker_connection.h"

namespace nnpipe {

struct Batch {
    std::vector<Packet> packets;
    /* It offers a refused message again, and so waits longer each time. */
    bool isRetry = false;
};

struct Retained {
    /* The payloads by their topics. */
    std::map<std::string, std::string> messages;
    /* If set, other topics that match it are left over from an earlier run. */
    std::string ownTopics;
};
/* It is asked about twice a second, on the sender's thread, which may outlast its owner. */
using RetainedSource = std::function<Retained()>;

/* Keeps a connection on a thread of its own, and tries one batch at a time on it. */
class Sender
{
public:
    struct Report {
        /* Set once the batch has been tried, which needs a connection. */
        std::optional<std::vector<Answer>> answers;
        bool connected = false;
        /* Why the broker cannot be reached, or takes nothing. */
        std::string trouble;
        /* The cause, if it has not accepted any message since it rejected one. */
        std::optional<std::string> rejection;
        bool refusesRetained = false;
    };

    /* `wake` is called on that thread when the report changes, and never after the destructor. */
    Sender(Connect connect, BrokerAddress broker, Credentials credentials,
           std::function<void()> wake, RetainedSource retained = {});
    ~Sender();

    /* The batch before it has to have been answered. */
    void send(Batch batch);
    Report takeReport();

private:
    /* Shared with the thread, since a name lookup cannot be interrupted or waited for. */
    struct State {
        const Connect connect;
        const BrokerAddress broker;
        const Credentials credentials;
        const RetainedSource retainedSource;
        /* These two belong to the thread. The first is what it has last given to the broker. */
        std::map<std::string, std::string> retained;
        bool hasSoughtLeftovers = false;
        std::chrono::steady_clock::time_point retainedDue;

        /* Guards the members below it. It is held around `wake`. */
        std::mutex mutex;
        std::condition_variable_any changed;
        std::function<void()> wake;
        Batch batch;
        Report report;
        /* The batches in a row of which nothing was taken. */
        int failures = 0;
        /* Likewise, those that the server has postponed. */
        int postponements = 0;
        bool ended = false;

        void work(const std::stop_token &stop) noexcept;
        void serve(BrokerConnection &connection, const std::stop_token &stop);
        void updateRetained(BrokerConnection &connection);
        bool deliver(BrokerConnection &connection, std::span<const Packet> packets);
    };

    std::shared_ptr<State> state_;
    std::jthread thread_;
};

} // namespace nnpipe
