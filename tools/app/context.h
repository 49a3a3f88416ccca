#pragma once

#include <atomic>
#include <chrono>

#include <gst/gst.h>

#include "app/console.h"

namespace nnpipe::app {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::nanoseconds;

class EventLog;

/* What every part of a running app has. */
struct Context {
    Console &console;
    bool writesGraphs = false;
    /* Live frames are stamped with the time since then. */
    Clock::time_point began = Clock::now();
    /* Null unless there is a page that shows them. */
    EventLog *events = nullptr;
};

/* What one flow has delivered. It is thread-safe. */
struct FlowMeter {
    std::atomic<uint64_t> frames = 0;
    std::atomic<uint64_t> dropped = 0;
    /* The sum for those frames, in nanoseconds, from when they left their source. */
    std::atomic<int64_t> latency = 0;

    /* The buffer has to be writable. */
    static void markDeparture(GstBuffer *buffer);
    void countArrival(GstBuffer *buffer);
};

} // namespace nnpipe::app
