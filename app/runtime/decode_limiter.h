#pragma once

#include <atomic>

#include "app/runtime/pipeline.h"

namespace nnpipe::app {

/* How many frames of a live input are wanted just now. It is thread-safe. */
class FrameDemand
{
public:
    /* In frames a second, or 0 for all. */
    void setRate(double rate) { rate_ = rate; }
    /* Someone on the page wants all frames, and will say so again if that lasts. */
    void noteViewer() { watchedUntil_ = Clock::now() + std::chrono::seconds(3); }

    double rate() const { return Clock::now() < watchedUntil_.load() ? 0 : rate_.load(); }

private:
    std::atomic<double> rate_ = 0;
    std::atomic<Clock::time_point> watchedUntil_ = Clock::time_point();
};

/*
 * Has the pipeline's video decoders give no more frames than are wanted, and decode none that those
 * do not depend on. The demand has to outlive the pipeline's streaming.
 */
void limitDecoding(const Pipeline &pipeline, const FrameDemand &demand);

} // namespace nnpipe::app
