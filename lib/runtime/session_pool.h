#pragma once

#include <atomic>
#include <functional>

#include "runtime/session.h"

namespace nnpipe {

/*
 * Sessions of one model that run at the same time. They supply inputs in turn, and each runs those
 * that it supplied, so that none is copied.
 */
class SessionPool final : public Session
{
public:
    /* Gives another member, or null. */
    using Factory = std::function<std::unique_ptr<Session>(const std::stop_token &)>;

    /* Each run of `sharing` members has one worker. */
    SessionPool(std::vector<std::unique_ptr<Session>> members, size_t sharing);
    /* One that can grow. */
    SessionPool(std::unique_ptr<Session> first, InstanceLimits limits, Factory factory);

    const SessionInfo &info() const override { return members_.front()->info(); }
    std::shared_ptr<TensorMemory> allocateInput(size_t bytes) override;
    Tensors run(const Tensors &inputs, Thresholds thresholds, const std::stop_token &stop) override;
    /* Their sums, and the first one's worker. */
    SessionCounters counters() const override;
    InstanceLimits instanceLimits() const override { return limits_; }
    bool addInstance(const std::stop_token &stop) override;

private:
    /* It is never resized. The first size_ are loaded. */
    std::vector<std::unique_ptr<Session>> members_;
    std::atomic<size_t> size_ = 1;
    const size_t sharing_ = 1;
    const InstanceLimits limits_;
    const Factory factory_;
    std::atomic<size_t> turn_ = 0;
};

} // namespace nnpipe
