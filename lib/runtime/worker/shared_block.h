#pragma once

#include <mutex>
#include <vector>

#include "base/unique_fd.h"
#include "core/tensor_memory.h"

namespace nnpipe {

/* Tensor memory that is mapped from a descriptor, which it does not keep. */
class MappedMemory : public TensorMemory
{
public:
    MappedMemory(int fd, size_t size);
    MappedMemory(MappedMemory &&) = delete;
    ~MappedMemory() override;
};

/* The blocks that one worker has mapped, but its host has freed. It is thread-safe. */
class ReleasedBlocks
{
public:
    void add(uint64_t id);
    std::vector<uint64_t> take();

private:
    std::mutex mutex_;
    std::vector<uint64_t> ids_;
};

/*
 * The host's side of memory that a worker can map. Its size is sealed, so the worker cannot make
 * the host fault. It can be given to one worker only: its descriptor is then closed, since an
 * application may hold thousands of tensors.
 */
class SharedBlock final : public MappedMemory
{
public:
    static std::unique_ptr<TensorMemory> create(size_t size);

    SharedBlock(UniqueFd fd, size_t size);
    ~SharedBlock() override;

    uint64_t id() const { return id_; }
    bool isFree() const { return fd_.valid(); }
    bool belongsTo(const ReleasedBlocks &worker) const { return worker_.get() == &worker; }
    /* The descriptor to send to that worker. */
    UniqueFd giveTo(std::shared_ptr<ReleasedBlocks> worker);

private:
    uint64_t id_;
    UniqueFd fd_;
    std::shared_ptr<ReleasedBlocks> worker_;
};

} // namespace nnpipe
