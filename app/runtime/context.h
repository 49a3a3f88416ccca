#pragma once

#include <atomic>
#include <chrono>

#include <gst/gst.h>

#include "app/runtime/signals.h"
#include "app/status/console.h"

namespace nnpipe::app {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::nanoseconds;

class EventLog;

/* What every part of a running app has. */
struct Context {
    Console &console;
    const Signals &signals;
    bool writesGraphs = false;
    /* The base time of all pipelines. Endless inputs stamp their frames with the time since. */
    Clock::time_point began = Clock::now();
    /* Null unless there is a page that shows them. */
    EventLog *events = nullptr;

    Duration now() const { return Clock::now() - began; }
};

/* What one flow has delivered. It is thread-safe. */
struct FlowStats {
    std::atomic<uint64_t> frames = 0;
    std::atomic<uint64_t> dropped = 0;
    /* The sum for those frames, in nanoseconds, from when they left their source. */
    std::atomic<int64_t> latency = 0;

    /* The buffer has to be writable. */
    static void markDeparture(GstBuffer *buffer);
    void countArrival(GstBuffer *buffer);
};

} // namespace nnpipe::app
