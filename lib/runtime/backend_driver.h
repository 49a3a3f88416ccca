#pragma once

#include <functional>

#include <nnpipe/backend.h>

#include "runtime/compiled_cache.h"
#include "runtime/session.h"

namespace nnpipe {

/*
 * Calls a backend's table in this process, be that the application's or a worker, and holds the
 * backend to the table's rules. It is not thread-safe.
 */
class BackendDriver
{
public:
    struct Input {
        Shape shape;
        const void *data = nullptr;
    };
    /* Gives the memory for an output. It may throw. */
    using Allocate = std::function<void *(size_t index, size_t bytes)>;

    BackendDriver(SessionRequest request, Isolation isolation);

    const SessionInfo &info() const { return info_; }

    /* Returns the shapes of the outputs. */
    std::vector<Shape> run(const std::vector<Input> &inputs, const Allocate &allocate,
                           const std::stop_token &stop = {});

private:
    struct Call;

    void open(Isolation isolation);
    void readInfo(const NnpipeSessionInfo &opened);
    std::vector<TensorInfo> readPorts(const NnpipeTensorInfo *ports, size_t count) const;
    void *allocateOutput(Call &call, size_t index, const NnpipeShape *shape) const;
    void checkShapes(const std::vector<Input> &inputs, const std::vector<Shape> &shapes);
    void check(NnpipeStatus status, NnpipeError &error) const;
    [[noreturn]] void blame(const std::string &deed) const;

    SessionRequest request_;
    const NnpipeBackend &backend_;
    SessionInfo info_;
    /* The backend may use its folder until it is closed. */
    std::unique_ptr<CompiledCache> cache_;
    std::unique_ptr<void, void (*)(void *)> handle_;
    /* For the last inputs' shapes, the outputs' dimensions that must not change, or -1. */
    std::vector<Shape> lastInputs_;
    std::vector<Shape> promised_;
};

} // namespace nnpipe
