#pragma once

#include <array>
#include <chrono>
#include <cstddef>

namespace nnpipe {

using Clock = std::chrono::steady_clock;

/* What becomes of a live frame. */
enum class Admission {
    /* It is inferred, and waits for the result. */
    Waits,
    /* It is inferred but goes on at once, and a later frame carries the result. */
    Late,
    Skipped,
};

/* A stream's limits. */
struct LatencyBudget {
    Clock::duration period;
    Clock::duration longestWait;
};

/* What the next frame would meet at the model. */
struct QueueEstimate {
    /* How long the model would take over it. */
    Clock::duration cost = {};
    /* Whether that comes from this stream's frames, and not just from the warm-up. */
    bool measured = false;
    /* How long it would be until the model turned to it. */
    Clock::duration wait = {};
    /* Whether the model is at work on a frame of this stream, and whether another is in line. */
    bool ownRunning = false;
    bool ownWaiting = false;
};

/* A frame is only prepared if it is going to be inferred, and inferred while it is the newest. */
Admission decideAdmission(const QueueEstimate &estimate, const LatencyBudget &limits);

/* How long the model takes for a picture. One slow run does not change it. */
class MedianRunTime
{
public:
    void record(Clock::duration perPicture);
    /* What holds until something is recorded. */
    void guess(Clock::duration perPicture);

    bool isMeasured() const { return count_ > 0; }
    Clock::duration perPicture() const { return usual_; }

private:
    std::array<Clock::duration, 5> recent_ = {};
    size_t count_ = 0;
    Clock::duration usual_ = {};
};

} // namespace nnpipe
