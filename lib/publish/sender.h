#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "publish/link.h"

namespace nnpipe {

/* Keeps a connection on a thread of its own, and sends one batch at a time until it has arrived. */
class Sender
{
public:
    struct News {
        /* Set once the batch has arrived, to the number that the broker found too large. */
        std::optional<size_t> refused;
        bool connected = false;
        /* Why the last attempt failed, until one succeeds. */
        std::string trouble;
    };

    /* `wake` is called on that thread when there is news, and never after the destructor. */
    Sender(Connect connect, BrokerAddress broker, Credentials credentials,
           std::function<void()> wake);
    ~Sender();

    /* The batch before it has to have arrived. */
    void send(std::vector<Packet> batch);
    News takeNews();

private:
    /* The thread has a share of this, since a name lookup cannot be interrupted or waited for. */
    struct State {
        const Connect connect;
        const BrokerAddress broker;
        const Credentials credentials;

        /* Guards the members below it. It is held around `wake`. */
        std::mutex mutex;
        std::condition_variable_any changed;
        std::function<void()> wake;
        std::vector<Packet> batch;
        News news;
        bool ended = false;

        void work(const std::stop_token &stop) noexcept;
        void serve(Link &link, std::vector<Packet> &unsettled, const std::stop_token &stop);
    };

    std::shared_ptr<State> state_;
    std::jthread thread_;
};

} // namespace nnpipe
