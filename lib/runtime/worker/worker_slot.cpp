#include "runtime/worker/worker_slot.h"

#include <map>

#include <sys/socket.h>

namespace nnpipe {

namespace {

std::array<UniqueFd, 2> makeSockets()
{
    std::array<int, 2> ends = {-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw Error(ErrorKind::Runtime,
                    "Cannot make a socket for the worker: {}. Raise the process's limits, or set "
                    "nninfer's isolation to none.",
                    errorText(errno));
    /* A stopped worker must not hold up a long message for ever. */
    const timeval limit = {10, 0};
    setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
    return {UniqueFd(ends[0]), UniqueFd(ends[1])};
}

} // namespace

WorkerSlot::Worker::Worker(const Path &program, const Path &folder, std::array<UniqueFd, 2> sockets)
try : control(std::move(sockets[0])),
    process({program, {protocol::kVersion}, folder, sockets[1].get(), protocol::kSocketFd}) {
} catch (const std::system_error &failure) {
    const int cause = failure.code().value();
    throw Error(ErrorKind::Runtime,
                "{}: cannot start the worker: {}. {}, or set nninfer's isolation to none.",
                program.string(), errorText(cause),
                cause == ENOENT || cause == EACCES ? "Install it, set NNPIPE_WORKER to its path"
                                                   : "Raise the process's limits");
}

std::shared_ptr<WorkerSlot> WorkerSlot::ofDevice(const std::string &device, const Path &program)
{
    static std::mutex mutex;
    static std::map<std::string, std::weak_ptr<WorkerSlot>> slots;
    const std::lock_guard lock(mutex);
    std::shared_ptr<WorkerSlot> slot = slots[device].lock();
    if (!slot)
        slots[device] = slot = std::make_shared<WorkerSlot>(program, Path());
    return slot;
}

WorkerSlot::Connection WorkerSlot::connect()
{
    std::array<UniqueFd, 2> sockets = makeSockets();
    const std::lock_guard lock(mutex_);
    if (worker_ && (worker_->process.hasBeenKilled() || worker_->process.awaitEnd({}))) {
        worker_->process.kill();
        worker_.reset();
    }
    if (!worker_)
        worker_ = std::make_shared<Worker>(program_, folder_, makeSockets());
    /* If the process has just died, the connection is closed, which its user then reports. */
    worker_->control.send(protocol::Connect(), sockets[1].get());
    return {Channel(std::move(sockets[0])), worker_};
}

void WorkerSlot::disconnect(std::shared_ptr<Worker> worker)
{
    const std::lock_guard lock(mutex_);
    worker.reset();
    if (worker_.use_count() == 1)
        worker_.reset();
}

} // namespace nnpipe
