#pragma once

#include <map>

#include "runtime/backend_driver.h"
#include "runtime/worker/channel.h"
#include "runtime/worker/shared_block.h"

namespace nnpipe {

/* The worker's side of the protocol. */
class Server
{
public:
    explicit Server(UniqueFd socket) : channel_(std::move(socket)) {}

    /* True when the host says Close, and false if it has gone without a word. */
    bool serve();

private:
    std::optional<protocol::Message> receive();
    protocol::Message answer(const protocol::Message &message);
    SessionInfo open(const protocol::Open &call);
    protocol::Done run(const protocol::Run &call);
    void *outputMemory(uint64_t &offered, size_t output, size_t bytes);

    Channel channel_;
    /* A runtime may still touch the last run's memory while it closes. */
    std::map<uint64_t, std::unique_ptr<MappedMemory>> blocks_;
    std::unique_ptr<BackendDriver> driver_;
};

} // namespace nnpipe
