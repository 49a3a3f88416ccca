#pragma once

#include <deque>

#include "base/unique_fd.h"
#include "runtime/worker/protocol.h"

namespace nnpipe {

/* Messages and descriptors over a stream socket. It never raises SIGPIPE. */
class Channel
{
public:
    explicit Channel(UniqueFd socket = UniqueFd()) : socket_(std::move(socket)) {}

    int fd() const { return socket_.get(); }

    /* False if the other side is gone. `attached` is a descriptor to pass, or -1. */
    bool send(const protocol::Message &message, int attached = -1);

    /* Reads what has arrived, and waits if nothing has. False if the other side is gone. */
    bool fill();
    /* The next whole message of those that were read. Throws wire::Garbled. */
    std::optional<protocol::Message> take();
    /* The oldest descriptor that was read. It is not valid if there is none. */
    UniqueFd takeAttached();

private:
    UniqueFd socket_;
    std::string incoming_;
    std::deque<UniqueFd> attached_;
};

} // namespace nnpipe
