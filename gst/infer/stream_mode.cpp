#include "gst/infer/stream_mode.h"

namespace nnpipe {

void StreamMode::configure(const InferenceSettings &settings)
{
    const std::lock_guard lock(mutex_);
    mode_ = settings.mode;
    maxLatency_ = std::chrono::milliseconds(settings.maxLatency.valueOr(kDefaultMaxLatency));
    outageTimeout_ = std::chrono::round<std::chrono::milliseconds>(
        std::chrono::duration<float>(settings.outageTimeout.valueOr(kDefaultOutageTimeout)));
    sourceIsLive_ = false;
}

void StreamMode::setSourceIsLive(bool live)
{
    const std::lock_guard lock(mutex_);
    sourceIsLive_ = live;
}

void StreamMode::setPeriod(StreamTime period)
{
    const std::lock_guard lock(mutex_);
    period_ = period;
}

bool StreamMode::isSourceLive() const
{
    const std::lock_guard lock(mutex_);
    return sourceIsLive_;
}

StreamTime StreamMode::period() const
{
    const std::lock_guard lock(mutex_);
    return period_;
}

std::optional<Clock::duration> StreamMode::longestWait() const
{
    const std::lock_guard lock(mutex_);
    const bool live = mode_ ? *mode_ == Mode::Live : sourceIsLive_;
    return live ? std::optional(maxLatency_) : std::nullopt;
}

std::optional<Clock::duration> StreamMode::outageTimeout() const
{
    const std::lock_guard lock(mutex_);
    return sourceIsLive_ ? std::nullopt : std::optional(outageTimeout_);
}

} // namespace nnpipe
