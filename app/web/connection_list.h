#pragma once

#include <list>
#include <memory>
#include <mutex>

namespace nnpipe::app {

/*
 * The server's open connections, by their sockets. Past a limit it ends the one that has been idle
 * for longest, so that a probe always gets in. Every method is thread-safe.
 */
class ConnectionList
{
public:
    void add(int socket);
    /* Comes before the socket is closed. */
    void remove(int socket);
    void noteRequest(int socket);
    /* The connection is not ended while the result lives. It is null if there are too many. */
    std::shared_ptr<void> admitViewer(int socket);

private:
    struct Connection {
        int socket;
        std::weak_ptr<void> viewer;
    };

    /* Guards the list, in which the latest request comes last. */
    std::mutex mutex_;
    std::list<Connection> connections_;
};

} // namespace nnpipe::app
