#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>

#include "base/handle.h"

namespace nnpipe {

/* A block of memory for one tensor, aligned for any vector unit. */
class TensorMemory
{
public:
    explicit TensorMemory(size_t size);
    TensorMemory(TensorMemory &&) = default;
    TensorMemory &operator=(TensorMemory &&) = default;
    virtual ~TensorMemory() = default;

    uint8_t *data() const { return data_; }
    size_t size() const { return size_; }

    /*
     * A writer's note of what it left here. It survives reuse through a pool, so that constant
     * parts such as letterbox padding are written once. It starts as 0.
     */
    uint64_t paddingKey() const { return paddingKey_; }
    void setPaddingKey(uint64_t paddingKey) { paddingKey_ = paddingKey; }

protected:
    /* For memory that the derived class owns. */
    TensorMemory(uint8_t *data, size_t size) : data_(data), size_(size) {}

private:
    Handle<uint8_t, std::free> owned_;
    uint8_t *data_;
    size_t size_;
    uint64_t paddingKey_ = 0;
};

/* Recycles blocks. It is thread-safe, never waits for a block, and blocks may outlive it. */
class MemoryPool
{
public:
    using Factory = std::function<std::unique_ptr<TensorMemory>(size_t size)>;

    /* Its blocks are on the heap, unless a factory makes them. */
    MemoryPool();
    explicit MemoryPool(Factory factory);

    /* A block of at least `size` bytes, which returns to the pool with its last reference. */
    std::shared_ptr<TensorMemory> acquire(size_t size);

    uint64_t allocations() const;

private:
    struct FreeList;
    Factory factory_;
    std::shared_ptr<FreeList> freeList_;
};

} // namespace nnpipe
