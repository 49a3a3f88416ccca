#include "app/web/connection_list.h"

#include <algorithm>

#include <sys/socket.h>

namespace nnpipe::app {

namespace {

/* Each has a thread and a descriptor. */
constexpr size_t kMostKept = 128;
constexpr int kMostViewers = 32;

} // namespace

void ConnectionList::add(int socket)
{
    const std::lock_guard lock(mutex_);
    connections_.push_back({socket, {}});
    if (connections_.size() <= kMostKept)
        return;
    const auto idle =
        std::ranges::find_if(connections_, [](const auto &one) { return one.viewer.expired(); });
    shutdown(idle->socket, SHUT_RDWR);
    connections_.erase(idle);
}

void ConnectionList::remove(int socket)
{
    const std::lock_guard lock(mutex_);
    connections_.remove_if([&](const Connection &one) { return one.socket == socket; });
}

void ConnectionList::noteRequest(int socket)
{
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(connections_, socket, &Connection::socket);
    if (found != connections_.end())
        connections_.splice(connections_.end(), connections_, found);
}

std::shared_ptr<void> ConnectionList::admitViewer(int socket)
{
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(connections_, socket, &Connection::socket);
    const auto views = [](const Connection &one) { return !one.viewer.expired(); };
    if (found == connections_.end() || std::ranges::count_if(connections_, views) >= kMostViewers)
        return nullptr;
    std::shared_ptr<void> admission = std::make_shared<char>();
    found->viewer = admission;
    return admission;
}

} // namespace nnpipe::app
