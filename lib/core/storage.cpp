#include "core/storage.h"

#include <atomic>
#include <mutex>
#include <new>
#include <vector>

namespace nnpipe {

namespace {

constexpr size_t kAlignment = 64;

/* More than one stream has in flight. What a burst took beyond this goes back to the system. */
constexpr size_t kMostIdleBlocks = 8;

} // namespace

Storage::Storage(size_t size)
    : owned_(static_cast<uint8_t *>(
          std::aligned_alloc(kAlignment, (size / kAlignment + 1) * kAlignment))),
      data_(owned_.get()), size_(size)
{
    if (!data_)
        throw std::bad_alloc();
}

struct StoragePool::Shelf {
    /* Guards `idle`, whose capacity is reserved so that returning a block cannot throw. */
    std::mutex mutex;
    std::vector<std::unique_ptr<Storage>> idle;
    std::atomic<uint64_t> allocations = 0;
};

StoragePool::StoragePool()
    : StoragePool([](size_t size) { return std::make_unique<Storage>(size); })
{
}

StoragePool::StoragePool(Factory factory)
    : factory_(std::move(factory)), shelf_(std::make_shared<Shelf>())
{
    shelf_->idle.reserve(kMostIdleBlocks);
}

std::shared_ptr<Storage> StoragePool::acquire(size_t size)
{
    std::unique_ptr<Storage> block;
    {
        const std::lock_guard lock(shelf_->mutex);
        if (!shelf_->idle.empty()) {
            block = std::move(shelf_->idle.back());
            shelf_->idle.pop_back();
        }
    }
    if (!block || block->size() < size) {
        block = factory_(size);
        shelf_->allocations++;
    }

    return {block.release(), [home = std::weak_ptr(shelf_)](Storage *storage) {
                std::unique_ptr<Storage> returned(storage);
                if (const auto shelf = home.lock()) {
                    const std::lock_guard lock(shelf->mutex);
                    if (shelf->idle.size() < kMostIdleBlocks)
                        shelf->idle.push_back(std::move(returned));
                }
            }};
}

uint64_t StoragePool::allocations() const
{
    return shelf_->allocations;
}

} // namespace nnpipe
