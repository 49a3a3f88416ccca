#pragma once

#include <atomic>
#include <chrono>
#include <set>

#include <gst/gst.h>

#include "app/runtime/control.h"
#include "app/status/console.h"
#include "base/files.h"
#include "core/results.h"

namespace nnpipe::app {

class EventLog;

/* What every pipeline of a running app has. */
struct Context {
    Console &console;
    MainLoop &loop;
    const Control &control;
    bool writesGraphs = false;
    /* The base time of all pipelines. Endless inputs stamp their frames with the time since. */
    Clock::time_point began = Clock::now();
    /* Null unless there is a page that shows them. */
    EventLog *events = nullptr;
    /* It sees each frame's results, on the threads of all inference pipelines. It may be empty. */
    std::function<void(const FrameResults &)> onResults;
    /* Set while the main loop waits for frames to reach their outputs. */
    std::atomic<bool> awaitsFrames = false;
    /* How the names of this run's debug dumps begin. It belongs to the main loop's thread. */
    std::set<Path> dumps;

    Duration now() const { return Clock::now() - began; }
    /* From any thread that has passed a frame on, or dropped it. */
    void noteFrameMoved() const
    {
        if (awaitsFrames)
            loop.wake();
    }
};

/* What one flow has delivered. It is thread-safe. */
struct FlowStats {
    /* An output has queued three frames before it shows whether it can take one. */
    static constexpr uint64_t kFramesThatShowSuccess = 4;

    std::atomic<uint64_t> frames = 0;
    std::atomic<uint64_t> dropped = 0;
    /* The sum for those frames, in nanoseconds, from when they left their source. */
    std::atomic<int64_t> latency = 0;

    /* The buffer has to be writable. */
    static void markDeparture(GstBuffer *buffer);
    void countArrival(GstBuffer *buffer, const Context &context);
};

} // namespace nnpipe::app
