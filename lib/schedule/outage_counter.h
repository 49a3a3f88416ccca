#pragma once

#include <cstdint>
#include <optional>

#include "schedule/admission.h"

namespace nnpipe {

/*
 * Tells the frames that live mode skips for a slow model from those that pass while the model is
 * lost or stalled, and counts the second kind. It is not thread-safe.
 */
class OutageCounter
{
public:
    /* A frame has been given to the model, whose result should take at most this long. */
    void noteSubmission(Clock::duration expected);
    /* A frame has left. `period` is that of the stream, or 0 if unknown. */
    void noteFrame(bool lacksResult, Clock::time_point now, Clock::duration period);
    /* A result has come, which ends the gap. `wasLost` if its run had to be tried again. */
    void noteResult(bool wasLost);
    /* The result that was awaited has not come within timeLeft(). */
    void noteTimeout();

    /* How long it is until the present gap counts as an outage. Nothing if there is no gap. */
    std::optional<Clock::duration> timeLeft() const;
    /* It includes the present gap, once that is an outage. */
    uint64_t frames() const { return counted_ + (stalled_ ? gapFrames_ : 0); }

private:
    Clock::duration limit() const;

    uint64_t counted_ = 0;
    /* The frames since the last result that had none of their own, and the time that they took. */
    uint64_t gapFrames_ = 0;
    Clock::duration gapTime_ = {};
    bool stalled_ = false;
    std::optional<Clock::time_point> lastFrame_;
    bool hadResult_ = false;
    /* For the newest run, and the longest for any that the gap may be waiting for. */
    std::optional<Clock::duration> newest_;
    Clock::duration expected_ = {};
};

} // namespace nnpipe
