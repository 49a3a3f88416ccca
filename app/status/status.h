#pragma once

#include <array>
#include <map>
#include <optional>

#include "app/config/site_changes.h"
#include "app/plan/blur_rule.h"
#include "config/keys.h"
#include "core/events.h"

/* What a running app knows of itself, as plain data. */
namespace nnpipe::app {

class PreviewTap;

/* Something that is wrong with a flow just now. */
struct Problem {
    /* camera, model, worker, disk, destination, recording or output. */
    std::string part;
    std::string cause;
    std::chrono::system_clock::time_point since;
};

struct ModelStatus {
    std::string name;
    std::string backend;
    std::string delegate;
    std::string device;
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
    /* Frames that its source has given it, those that are through, and those that had a result. */
    uint64_t offered = 0;
    uint64_t handed = 0;
    uint64_t withResults = 0;
    Size frameSize;
    std::map<std::string, Size> ignoredAreasDrawnOn;
    /* Those that it knows of itself. They have no time yet. */
    std::vector<Problem> problems;
    /* What nninfer or the user's code has last warned of, if that was a moment ago. */
    std::string modelWarning;
    bool runsUserCode = false;
    uint64_t codeFailures = 0;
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

    std::vector<Problem> problems;
    /* When a frame last had results, and so the counts were current. */
    std::optional<std::chrono::system_clock::time_point> lastResult;
    BlurRule blur;

    /* The second gives the frames at their own size. */
    std::shared_ptr<PreviewTap> preview;
    std::shared_ptr<PreviewTap> fullPreview;
};

struct AppStatus {
    std::string title;
    /* Whether the flows have started, and none has failed. */
    bool ready = false;
    double seconds = 0;
    uint64_t reloads = 0;
    uint64_t refusedReloads = 0;
    bool lastReloadRefused = false;
    std::vector<std::string> reloadErrors;
    /* The inputs whose stored changes no longer work, with the reasons. */
    std::map<std::string, std::string> leftOut;
    std::chrono::system_clock::time_point reloadedAt;
    /* Whether the API can change something. */
    bool writable = false;
    std::shared_ptr<const WrittenSite> written = std::make_shared<const WrittenSite>();
    std::vector<FlowStatus> flows;
};

} // namespace nnpipe::app
