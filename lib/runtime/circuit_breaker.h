#pragma once

#include <chrono>
#include <mutex>

#include "runtime/session.h"

namespace nnpipe {

/*
 * Rides out the times when a backend's server or device is unavailable, however long they are.
 * Their inferences are lost, only the first of them is news, and most are not even tried.
 */
class CircuitBreaker final : public Session
{
public:
    static constexpr std::chrono::milliseconds kPause{500};

    explicit CircuitBreaker(std::unique_ptr<Session> session) : session_(std::move(session)) {}

    const SessionInfo &info() const override { return session_->info(); }
    std::shared_ptr<TensorMemory> allocateInput(size_t bytes) override;
    Tensors run(const Tensors &inputs, Thresholds thresholds, const std::stop_token &stop) override;
    SessionCounters counters() const override { return session_->counters(); }
    InstanceLimits instanceLimits() const override { return session_->instanceLimits(); }
    bool addInstance(const std::stop_token &stop) override { return session_->addInstance(stop); }

private:
    using Time = std::chrono::steady_clock::time_point;

    const std::unique_ptr<Session> session_;

    /* Guards the members below it. It is not held during a run. */
    std::mutex mutex_;
    /* The latest failure of the present outage. */
    std::optional<BackendError> outage_;
    Time lastFailure_;
    Time recovery_;
};

} // namespace nnpipe
