#pragma once

#include <mutex>
#include <optional>

#include "config/description.h"
#include "core/frame_stamp.h"
#include "schedule/admission.h"

namespace nnpipe {

/*
 * Whether nninfer's stream runs in live mode or infers every frame, and the limits that follow
 * from that. It is thread-safe, and takes no other lock under its own.
 */
class StreamMode
{
public:
    /* The source counts as not live until it is asked again. */
    void configure(const InferenceSettings &settings);
    void setSourceIsLive(bool live);
    /* From one frame to the next, or 0 if the caps do not say. */
    void setPeriod(StreamTime period);

    bool isSourceLive() const;
    StreamTime period() const;
    /* How long a frame waits for its own result. It is absent if every frame is inferred. */
    std::optional<Clock::duration> longestWait() const;
    /* For how long a lost frame is tried again. It is absent for a camera, which has newer ones. */
    std::optional<Clock::duration> outageTimeout() const;

private:
    mutable std::mutex mutex_;
    Setting<Mode> mode_;
    Clock::duration maxLatency_ = {};
    Clock::duration outageTimeout_ = {};
    bool sourceIsLive_ = false;
    StreamTime period_ = {};
};

} // namespace nnpipe
