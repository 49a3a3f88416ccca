#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <functional>

namespace nnpipe {

using Clock = std::chrono::steady_clock;
/* Gives the present time, which never goes back. A test passes one that it sets itself. */
using TimeSource = std::function<Clock::time_point()>;

/* What becomes of a live frame. */
enum class Admission {
    /* It is inferred, and waits for the result. */
    Waits,
    /* It is inferred but goes on at once, and a later frame carries the result. */
    Late,
    Skipped,
};

/* A live stream's limits. */
struct LatencyBudget {
    /* From one frame to the next. */
    Clock::duration period;
    /* How long a frame may wait for its own result: the setting max-latency. */
    Clock::duration longestWait;
};

/* What to expect if the next frame is given to the model. */
struct QueueEstimate {
    /* How long the model would take to infer it. */
    Clock::duration cost = {};
    /* Whether that comes from this stream's frames, and not just from the warm-up. */
    bool measured = false;
    /* How long it would wait before the model began. */
    Clock::duration wait = {};
    /* Whether a frame of this stream is running, and whether one is queued or reserved. */
    bool ownRunning = false;
    bool ownWaiting = false;
};

struct AdmissionDecision {
    Admission admission = Admission::Waits;
    /* What it was decided from. It is all zero for a stream in which every frame is inferred. */
    QueueEstimate estimate;
};

/*
 * Decides before a frame is prepared, so that no work is spent on one that will not be inferred.
 * It keeps the model busy, and keeps the queue short so that results are of recent frames.
 */
Admission decideAdmission(const QueueEstimate &estimate, const LatencyBudget &limits);

/* How long the model takes for a picture. One slow run does not change it. */
class MedianRunTime
{
public:
    void record(Clock::duration perPicture);
    /* Sets the time to assume until one is recorded. */
    void guess(Clock::duration perPicture);

    bool isMeasured() const { return count_ > 0; }
    Clock::duration perPicture() const { return usual_; }

private:
    std::array<Clock::duration, 5> recent_ = {};
    size_t count_ = 0;
    Clock::duration usual_ = {};
};

} // namespace nnpipe
