#include "core/storage.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <new>
#include <vector>

namespace nnpipe {

namespace {

constexpr size_t kAlignment = 64;

/* A block that is not needed for so long was for a burst, and goes back to the system. */
constexpr std::chrono::seconds kLongestIdle(5);

/* A picture should not use up the block for a batch. */
bool suits(const Storage &block, size_t size)
{
    constexpr size_t kPage = 4096;
    return block.size() >= size && block.size() <= 2 * size + kPage;
}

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
    struct Idle {
        std::unique_ptr<Storage> block;
        std::chrono::steady_clock::time_point since;
    };

    std::atomic<uint64_t> allocations = 0;
    /* Guards the members below it. */
    std::mutex mutex;
    /* Oldest first. It has room for the blocks that are lent, so that returning cannot throw. */
    std::vector<Idle> idle;
    size_t lent = 0;
};

StoragePool::StoragePool()
    : StoragePool([](size_t size) { return std::make_unique<Storage>(size); })
{
}

StoragePool::StoragePool(Factory factory)
    : factory_(std::move(factory)), shelf_(std::make_shared<Shelf>())
{
}

std::shared_ptr<Storage> StoragePool::acquire(size_t size)
{
    std::unique_ptr<Storage> block;
    std::unique_ptr<Storage> stale;
    {
        const std::lock_guard lock(shelf_->mutex);
        std::vector<Shelf::Idle> &idle = shelf_->idle;
        const auto found = std::find_if(idle.rbegin(), idle.rend(), [&](const Shelf::Idle &one) {
            return suits(*one.block, size);
        });
        if (found != idle.rend()) {
            block = std::move(found->block);
            idle.erase(std::next(found).base());
        }
        if (!idle.empty() && std::chrono::steady_clock::now() - idle.front().since > kLongestIdle) {
            stale = std::move(idle.front().block);
            idle.erase(idle.begin());
        }
        idle.reserve(idle.size() + ++shelf_->lent);
    }
    if (!block) {
        block = factory_(size);
        shelf_->allocations++;
    }

    return {block.release(), [home = std::weak_ptr(shelf_)](Storage *storage) {
                std::unique_ptr<Storage> returned(storage);
                if (const auto shelf = home.lock()) {
                    const std::lock_guard lock(shelf->mutex);
                    shelf->idle.push_back({std::move(returned), std::chrono::steady_clock::now()});
                    shelf->lent--;
                }
            }};
}

uint64_t StoragePool::allocations() const
{
    return shelf_->allocations;
}

} // namespace nnpipe
