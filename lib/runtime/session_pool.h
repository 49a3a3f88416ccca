#pragma once

#include <atomic>

#include "runtime/session.h"

namespace nnpipe {

/*
 * Copies of one model that run at the same time. They supply inputs in turn, and each runs those
 * that it supplied, so that none is copied.
 */
class SessionPool final : public Session
{
public:
    explicit SessionPool(std::vector<std::unique_ptr<Session>> members)
        : members_(std::move(members))
    {
    }

    const SessionInfo &info() const override { return members_.front()->info(); }
    std::shared_ptr<TensorMemory> allocateInput(size_t bytes) override;
    Tensors run(const Tensors &inputs, const std::stop_token &stop) override;
    /* Their sums, and the first one's worker. */
    SessionCounters counters() const override;

private:
    const std::vector<std::unique_ptr<Session>> members_;
    std::atomic<size_t> turn_ = 0;
};

} // namespace nnpipe
