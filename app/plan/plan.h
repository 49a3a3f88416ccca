#pragma once

#include <map>

#include "app/config/diagnostics.h"
#include "app/plan/blur_rule.h"
#include "app/plan/element_list.h"
#include "config/destinations.h"

/* What runs for a config: sources feed inference pipelines, whose render pipelines feed sinks. */
namespace nnpipe::app {

/* What is kept of a camera's stream as it came. */
struct OriginalPlan {
    /* Empty if the input's own source gives the packets. */
    ElementList mainStream;
    std::optional<RecordConfig> record;
    /* How far a clip reaches back from its event. Unset if no clips are cut. */
    std::optional<std::chrono::milliseconds> history;
};

struct SourcePlan {
    InputConfig config;
    /* The name, as a pipeline or a file may have it. */
    std::string label;
    ElementList elements;
    /* Frames come whether they are taken or not, and a lost source is retried. */
    bool live = false;
    /* It is live or never ends. Its files are added to, its counts kept and its flows retried. */
    bool endless = false;
    /* It keeps to the clock. Otherwise it goes as fast as its slowest flow. */
    bool realTime = false;
    /* It is a camera or a stream, so an end of stream means that it is lost. */
    bool reconnects = false;
    std::optional<OriginalPlan> original;
    /* How many frames a second its flows have a use for. 0 if they want all. */
    double wantedRate = 0;

    bool drops() const { return realTime && config.drop; }
};

/* One flow's own part of an inference pipeline. */
struct RenderPlan {
    FlowConfig flow;
    std::string label;
    ElementList elements;
    /* Its index among its sink's tiles. */
    size_t tile = 0;
};

/* An input's models, which all flows with the same ones share. */
struct InferencePlan {
    struct ModelStage {
        /* Its elements are called PREFIX-pre, PREFIX-infer and PREFIX-post. */
        std::string prefix;
        std::string model;
        Description settings;
        /* Those of its nnpostproc, with the input's. */
        PostprocessSettings postprocess;
        ModelTraits traits;
        /* The classes are those of the whole flow, and the thresholds this model's. */
        BlurRule blur;
        /* The app has chosen its counts file, since the user named none. */
        bool countsFileIsDefault = false;
        /* Where its counts would be if the user had named no file. Empty unless one is named. */
        Path defaultCountsFile;
        /* Where it publishes to, and the stream's name in messages. */
        std::vector<Route> routes;
        std::string stream;

        bool counts() const { return postprocess.counts(); }
        bool blurs() const { return postprocess.blurs(); }
        const Setting<std::string> &countsFile() const { return postprocess.countsFile; }
        bool runsUserCode() const;
    };

    size_t source = 0;
    std::string label;
    std::vector<ModelStage> modelStages;
    /* The default counts files of all flows of its input that count, with the flows' names. */
    std::multimap<Path, std::string> countsFilesInUse;
    /* Those that the user has named for any flow of its input, and the folder of the others. */
    std::vector<Path> namedCountsFiles;
    Path countsFolder;
    /* It links to that of each input that has had this source. Empty if nothing is in pixels. */
    Path sourceFolder;
    ElementList elements;
    std::vector<RenderPlan> renders;
    /* What any of its models or its input says, later models first. */
    PostprocessSettings settings;
    /* Where its models' results go. */
    std::vector<std::string> destinations;
    /* It differs if the content of its credentials, its code or its gallery does. */
    std::string filesDigest;
    /* Only if it can have events. */
    std::optional<SaveConfig> save;
    std::optional<AskConfig> ask;
    /* Empty if no clips are saved. */
    ElementList clipEncoder;

    /* Of all of its models together. */
    BlurRule blur() const;
};

struct TilePlan {
    size_t source = 0;
    /* Empty if the flow fills the output. */
    Rect place;
    std::string caption;
};

struct SinkPlan {
    OutputConfig config;
    std::string label;
    ElementList elements;
    /* If it keeps its input's sound: what reads that, and each track's way to the muxer. */
    ElementList soundSource;
    std::vector<ElementList> soundTracks;
    std::vector<TilePlan> tiles;
    bool realTime = false;
    /* Whether any of its inputs is endless. */
    bool endless = false;

    /* Of a recording, among its elements. */
    size_t muxerIndex() const { return elements.size() - 2; }
    bool isMosaic() const { return !tiles.front().place.empty(); }
    /* Whether someone may be looking at it, so that a late frame is worse than none. */
    bool isWatched() const;
    /* Whether buffers are cut to kLargestDatagram before its last element. RTP cuts its own. */
    bool splitsDatagrams() const
    {
        return config.kind == SinkKind::Remote && *config.encoding != Encoding::H264;
    }
};

struct Plan {
    std::string title;
    std::vector<SourcePlan> sources;
    std::vector<InferencePlan> inferences;
    std::vector<SinkPlan> sinks;
};

/* A copy that does not keep its models loaded. */
InferencePlan withoutSchedulers(InferencePlan inference);

/* What the flow takes of its input's settings. Without a detector, that is no zones or lines. */
StreamConfig streamOf(const AppConfig &config, const FlowConfig &flow,
                      const std::vector<ModelTraits> &traits);

/*
 * The part of that which one of the flow's models gets. What leaves detections out goes to each
 * detector of whole frames, and the rest to the last model.
 */
StreamConfig settingsForStage(StreamConfig stream, const FlowConfig &flow, size_t position,
                              const std::vector<ModelTraits> &traits);

/* For a config with no errors. There are traits for each of its models. */
Plan makePlan(const AppConfig &config, const std::vector<ModelTraits> &traits,
              const HostCapabilities &host);

/*
 * The plan as a gst-launch-1.0 command for a POSIX shell. Each password is a variable, whose name
 * is added to `variables`.
 */
std::string launchLine(const Plan &plan, std::vector<std::string> &variables);

} // namespace nnpipe::app
