#include "core/tensor_memory.h"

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
bool suits(const TensorMemory &block, size_t size)
{
    constexpr size_t kPage = 4096;
    return block.size() >= size && block.size() <= 2 * size + kPage;
}

} // namespace

TensorMemory::TensorMemory(size_t size)
    : owned_(static_cast<uint8_t *>(
          std::aligned_alloc(kAlignment, (size / kAlignment + 1) * kAlignment))),
      data_(owned_.get()), size_(size)
{
    if (!data_)
        throw std::bad_alloc();
}

struct MemoryPool::FreeList {
    struct Idle {
        std::unique_ptr<TensorMemory> block;
        std::chrono::steady_clock::time_point since;
    };

    std::atomic<uint64_t> allocations = 0;
    /* Guards the members below it. */
    std::mutex mutex;
    /* Oldest first. It has room for the blocks that are lent, so that returning cannot throw. */
    std::vector<Idle> idle;
    size_t lent = 0;
};

MemoryPool::MemoryPool()
    : MemoryPool([](size_t size) { return std::make_unique<TensorMemory>(size); })
{
}

MemoryPool::MemoryPool(Factory factory)
    : factory_(std::move(factory)), freeList_(std::make_shared<FreeList>())
{
}

std::shared_ptr<TensorMemory> MemoryPool::acquire(size_t size)
{
    std::unique_ptr<TensorMemory> block;
    std::unique_ptr<TensorMemory> stale;
    {
        const std::lock_guard lock(freeList_->mutex);
        std::vector<FreeList::Idle> &idle = freeList_->idle;
        const auto found = std::find_if(idle.rbegin(), idle.rend(), [&](const FreeList::Idle &one) {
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
        idle.reserve(idle.size() + ++freeList_->lent);
    }
    if (!block) {
        block = factory_(size);
        freeList_->allocations++;
    }

    return {
        block.release(), [home = std::weak_ptr(freeList_)](TensorMemory *memory) {
            std::unique_ptr<TensorMemory> returned(memory);
            if (const auto freeList = home.lock()) {
                const std::lock_guard lock(freeList->mutex);
                freeList->idle.push_back({std::move(returned), std::chrono::steady_clock::now()});
                freeList->lent--;
            }
        }};
}

uint64_t MemoryPool::allocations() const
{
    return freeList_->allocations;
}

} // namespace nnpipe
