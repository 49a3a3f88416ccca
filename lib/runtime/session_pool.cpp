#include "runtime/session_pool.h"

#include <algorithm>
#include <span>
#include <utility>

namespace nnpipe {

namespace {

/* As a block's deleter, it keeps the block and says whose it is. */
struct OwnerTag {
    std::shared_ptr<TensorMemory> block;
    size_t member;

    void operator()(TensorMemory *) { block.reset(); }
};

} // namespace

SessionPool::SessionPool(std::vector<std::unique_ptr<Session>> members, size_t sharing)
    : members_(std::move(members)), size_(members_.size()), sharing_(sharing)
{
}

SessionPool::SessionPool(std::unique_ptr<Session> first, InstanceLimits limits, Factory factory)
    : members_(limits.forFiles), limits_(limits), factory_(std::move(factory))
{
    members_.front() = std::move(first);
}

bool SessionPool::addInstance(const std::stop_token &stop)
{
    if (size_ == members_.size() ||
        !InstanceLimits::hasRoom(peakMemoryOf(counters().worker), MemoryBudget::now()))
        return false;
    members_[size_] = factory_(stop);
    if (!members_[size_])
        return false;
    size_++;
    return true;
}

std::shared_ptr<TensorMemory> SessionPool::allocateInput(size_t bytes)
{
    const size_t member = turn_++ % size_;
    const std::shared_ptr<TensorMemory> block = members_[member]->allocateInput(bytes);
    return {block.get(), OwnerTag{block, member}};
}

/* The picture decides. Other inputs are small, and are copied if they are another member's. */
Tensors SessionPool::run(const Tensors &inputs, Thresholds thresholds, const std::stop_token &stop)
{
    const Tensor &picture = *std::ranges::max_element(
        inputs, {}, [](const Tensor &input) { return input.info.bytes(); });
    const OwnerTag *ownerTag = std::get_deleter<OwnerTag>(picture.memory);
    const size_t member = ownerTag ? ownerTag->member : 0;

    Tensors own = inputs;
    for (Tensor &input : own) {
        const OwnerTag *other = std::get_deleter<OwnerTag>(input.memory);
        if (!other || other->member == member)
            continue;
        std::shared_ptr<TensorMemory> copy = members_[member]->allocateInput(input.info.bytes());
        std::copy_n(input.memory->data(), input.info.bytes(), copy->data());
        copy->setPaddingKey(0);
        input.memory = std::move(copy);
    }
    return members_[member]->run(own, thresholds, stop);
}

SessionCounters SessionPool::counters() const
{
    SessionCounters sums = {.worker = members_.front()->counters().worker};
    size_t index = 0;
    uint64_t restarts = 0;
    for (const auto &member : std::span(members_).first(size_)) {
        const SessionCounters own = member->counters();
        sums.allocations += own.allocations;
        sums.copies += own.copies;
        restarts = std::max(restarts, own.restarts);
        if (++index % sharing_ == 0)
            sums.restarts += std::exchange(restarts, 0);
    }
    return sums;
}

} // namespace nnpipe
