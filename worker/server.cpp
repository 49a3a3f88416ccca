#include "server.h"

#include <cstring>
#include <deque>

#include "runtime/worker/wire.h"

namespace nnpipe {

bool Server::serve()
{
    while (const std::optional<protocol::Message> message = receive()) {
        if (std::holds_alternative<protocol::Close>(*message))
            return true;
        if (!channel_.send(answer(*message)))
            break;
    }
    return false;
}

/* The next message that is not a block. */
std::optional<protocol::Message> Server::receive()
{
    for (;;) {
        std::optional<protocol::Message> message = channel_.take();
        if (!message) {
            if (!channel_.fill())
                return std::nullopt;
        } else if (const auto *block = std::get_if<protocol::Block>(&*message)) {
            blocks_[block->id] =
                std::make_unique<MappedMemory>(channel_.takeAttached().get(), block->bytes);
        } else {
            return message;
        }
    }
}

protocol::Message Server::answer(const protocol::Message &message)
{
    try {
        if (const auto *call = std::get_if<protocol::Run>(&message); call && driver_)
            return run(*call);
        if (const auto *call = std::get_if<protocol::Open>(&message))
            return open(*call);
        if (const auto *call = std::get_if<protocol::Probe>(&message))
            return probeHere(call->module);
    } catch (const BackendError &error) {
        return protocol::Failed{error.cause(), error.reason()};
    }
    throw wire::Garbled();
}

SessionInfo Server::open(const protocol::Open &call)
{
    driver_ = std::make_unique<BackendDriver>(call.request, Isolation::Process);
    const SessionInfo &info = driver_->info();
    if (call.warmUp.size() != info.inputs.size() || call.warmUp.empty())
        return info;

    std::deque<TensorMemory> memory;
    const auto zeros = [&](size_t, size_t bytes) {
        return std::memset(memory.emplace_back(bytes).data(), 0, bytes);
    };
    std::vector<BackendDriver::Input> inputs;
    for (const Shape &shape : call.warmUp) {
        const DataType type = info.inputs[inputs.size()].type;
        inputs.push_back({shape, zeros(0, plausibleBytes(type, shape).value_or(0))});
    }
    try {
        driver_->run(inputs, zeros);
    } catch (const BackendError &error) {
        /* Zeros may be wrong for the inputs beside the picture. */
        if (error.cause() != BackendError::Cause::Model || inputs.size() == 1)
            throw;
    }
    return info;
}

protocol::Done Server::run(const protocol::Run &call)
{
    for (const uint64_t id : call.released)
        blocks_.erase(id);
    std::vector<BackendDriver::Input> inputs;
    for (size_t i = 0; i < call.inputs.size(); i++)
        inputs.push_back({call.shapes.at(i), blocks_.at(call.inputs[i])->data()});

    std::vector<uint64_t> offered = call.outputs;
    return {driver_->run(inputs, [&](size_t output, size_t bytes) {
        return outputMemory(offered.at(output), output, bytes);
    })};
}

void *Server::outputMemory(uint64_t &offered, size_t output, size_t bytes)
{
    if (offered == 0 || blocks_.at(offered)->size() < bytes) {
        channel_.send(protocol::Need{output, bytes});
        offered = std::get<protocol::Grant>(receive().value_or(protocol::Close())).block;
    }
    return blocks_.at(offered)->data();
}

} // namespace nnpipe
