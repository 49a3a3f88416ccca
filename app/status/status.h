#pragma once

#include <array>
#include <optional>

#include "config/keys.h"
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

/* One value for each of the three elements. */
template <typename Value>
struct PerElement {
    Value preprocess = {};
    Value inference = {};
    Value postprocess = {};

    Value &operator[](Section section) { return this->*memberFor(section); }
    constexpr const Value &operator[](Section section) const { return this->*memberFor(section); }

private:
    static constexpr auto memberFor(Section section)
    {
        return section == Section::Preprocess  ? &PerElement::preprocess
               : section == Section::Inference ? &PerElement::inference
                                               : &PerElement::postprocess;
    }
};

inline constexpr std::array kSections = {Section::Preprocess, Section::Inference,
                                         Section::Postprocess};

/* The running totals of an inference pipeline. */
struct InferenceTotals {
    struct Work {
        uint64_t frames = 0;
        double milliseconds = 0;
    };

    /* The time is that of all its models, and the frames are the first one's. */
    PerElement<Work> work;
    /* Frames that passed without a run of their own, and those that an outage left without a
     * result. */
    uint64_t skipped = 0;
    uint64_t failed = 0;
    /* The failed ones, and those that never came out. */
    uint64_t dropped = 0;
    uint64_t unsavedEvents = 0;
    uint64_t unansweredEvents = 0;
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

    /* Means over a while. Times are in milliseconds. */
    double rate = 0;
    double inferenceRate = 0;
    PerElement<double> work;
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
