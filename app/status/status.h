#pragma once

#include <array>
#include <optional>

#include "core/events.h"

/* What a running app knows of itself, as plain data. */
namespace nnpipe::app {

class PreviewTap;

struct ModelStatus {
    std::string name;
    std::string backend;
    std::string delegate;
    /* The share of the graph that the delegate took, if that is known. */
    std::optional<double> offload;
    bool fellBack = false;
    uint64_t failedFrames = 0;
    uint64_t restarts = 0;
};

struct BrokerStatus {
    bool connected = true;
    uint64_t sent = 0;
    uint64_t waiting = 0;
    uint64_t droppedFrames = 0;
    uint64_t droppedEvents = 0;
};

/* The running totals of an inference pipeline. */
struct InferenceTotals {
    struct Work {
        uint64_t frames = 0;
        double milliseconds = 0;
    };

    /* By Section. The time is that of all its models, and the frames are the first one's. */
    std::array<Work, 3> work;
    /* Frames that passed without a run of their own, and those that an outage left without a
     * result. */
    uint64_t skipped = 0;
    uint64_t failed = 0;
    /* The failed ones, and those that never came out. */
    uint64_t dropped = 0;
    uint64_t unsavedEvents = 0;
    /* Its results wait for a disk that is full, or for a reader that takes none. */
    bool resultsBlocked = false;
    std::vector<ModelStatus> models;
    /* Summed over its models that publish. */
    std::optional<BrokerStatus> broker;
    std::vector<ZoneCounts> zoneCounts;
};

struct FlowStatus {
    std::string name;
    std::string input;
    /* connecting, playing, no signal, ended or failed. */
    std::string state;

    /* Means over a while. Times are in milliseconds, and the work is by Section. */
    double rate = 0;
    double inferenceRate = 0;
    std::array<double, 3> work = {};
    double latency = 0;

    /* Since the flow first started. */
    uint64_t frames = 0;
    uint64_t dropped = 0;
    uint64_t reconnections = 0;
    double latencySeconds = 0;
    InferenceTotals totals;

    std::shared_ptr<PreviewTap> preview;
};

struct AppStatus {
    std::string title;
    /* Whether the flows have started, and none has failed. */
    bool ready = false;
    double seconds = 0;
    uint64_t reloads = 0;
    uint64_t refusedReloads = 0;
    bool lastReloadRefused = false;
    std::vector<FlowStatus> flows;
};

} // namespace nnpipe::app
