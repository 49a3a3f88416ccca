#include "runtime/session_team.h"

#include <algorithm>

namespace nnpipe {

namespace {

/* As a block's deleter, it keeps the block and says whose it is. */
struct Loan {
    std::shared_ptr<Storage> block;
    size_t member;

    void operator()(Storage *) { block.reset(); }
};

} // namespace

std::shared_ptr<Storage> SessionTeam::allocateInput(size_t bytes)
{
    const size_t member = turn_++ % members_.size();
    const std::shared_ptr<Storage> block = members_[member]->allocateInput(bytes);
    return {block.get(), Loan{block, member}};
}

/* The picture decides. Other inputs are small, and are copied if they are another member's. */
Tensors SessionTeam::run(const Tensors &inputs, const std::stop_token &stop)
{
    const Tensor &picture = *std::ranges::max_element(
        inputs, {}, [](const Tensor &input) { return input.info.bytes(); });
    const Loan *loan = std::get_deleter<Loan>(picture.storage);
    const size_t member = loan ? loan->member : 0;

    Tensors own = inputs;
    for (Tensor &input : own) {
        const Loan *other = std::get_deleter<Loan>(input.storage);
        if (!other || other->member == member)
            continue;
        std::shared_ptr<Storage> copy = members_[member]->allocateInput(input.info.bytes());
        std::copy_n(input.storage->data(), input.info.bytes(), copy->data());
        copy->setStamp(0);
        input.storage = std::move(copy);
    }
    return members_[member]->run(own, stop);
}

SessionCounters SessionTeam::counters() const
{
    SessionCounters sums = {.worker = members_.front()->counters().worker};
    for (const auto &member : members_) {
        const SessionCounters own = member->counters();
        sums.allocations += own.allocations;
        sums.copies += own.copies;
        sums.restarts += own.restarts;
    }
    return sums;
}

} // namespace nnpipe
