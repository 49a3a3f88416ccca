#pragma once

#include <climits>
#include <optional>
#include <string>
#include <vector>

#include "app/config/rtsp_address.h"
#include "app/config/site_changes.h"
#include "config/keys.h"

namespace nnpipe {
struct Event;
}

/* An app config as plain data. Paths in it are resolved, and only entries that a flow names are
 * kept. */
namespace nnpipe::app {

constexpr int kLongestFrameSide = 16384;

/* Frames a second. */
struct Rate {
    int frames = 30;
    int seconds = 1;

    double value() const { return static_cast<double>(frames) / seconds; }
};

/* What every entry has. */
struct Named {
    std::string name;
    /* As in "app.yaml:7". */
    std::string place;
};

/* A value for a property of one of the three elements. */
struct PropertyOverride {
    const Key *key;
    Value value;
    /* TI's viz_threshold is ignored by classifiers and segmenters. */
    bool onlyForDetectors = false;

    bool isOneOf(std::initializer_list<std::string_view> names) const
    {
        return std::ranges::count(names, key->name) > 0;
    }
};

/* Events by their type, by their zone or line, or as `all`. */
struct EventFilter {
    std::vector<std::string> names;
    std::string origin;

    bool matches(const Event &event) const;
};

struct SaveConfig {
    Setting<std::string> folder;
    EventFilter snapshots = {{"all"}};
    EventFilter clips;
    std::chrono::milliseconds before = std::chrono::seconds(5);
    std::chrono::milliseconds after = std::chrono::seconds(5);
    int mostMebibytes = 1024;
    int bitsPerSecond = 4'000'000;
    /* Whether clips are cut from the camera's own stream, and not drawn on and encoded. */
    Setting<bool> originalClips;

    bool annotatesClips() const { return !clips.names.empty() && !*originalClips; }
    bool cutsClips() const { return !clips.names.empty() && *originalClips; }
};

/* A recording of all of a camera's own stream. */
struct RecordConfig {
    Setting<std::string> folder;
    std::chrono::milliseconds segment = std::chrono::minutes(1);
    int mostMebibytes = 10240;
};

/* A question about the snapshot of each event, for a server with OpenAI's chat protocol. */
struct AskConfig {
    /* Of the endpoint itself. */
    Setting<std::string> url;
    std::string model;
    std::string question;
    EventFilter events = {{"all"}};
    /* A file with the API key. Empty if the server needs none. */
    std::string keyFile;
    std::chrono::milliseconds timeout = std::chrono::seconds(60);
    int maxTokens = 256;
};

/* What happens to an input's results, whichever models made them. */
struct StreamConfig {
    /* For each of its flows. settingsForStage() says which nnpostproc gets which. */
    std::vector<PropertyOverride> overrides;
    std::optional<SaveConfig> save;
    std::optional<AskConfig> ask;
    std::optional<RecordConfig> record;
    /* The top level's threshold, which still counts for `blur` if the input has its own. */
    float sharedThreshold = 1;

    Description describe() const;
};

enum class SourceKind {
    Camera,
    Libcamera,
    Rtsp,
    HttpStream,
    HttpFile,
    Video,
    Elementary,
    Image,
    Sequence,
    /* A folder, a pattern or a list. */
    PictureSet,
    TestPattern,
    Fragment,
};

struct InputConfig : Named {
    /* Unset if the entry is too broken to say. */
    Setting<std::string> source;
    SourceKind kind = SourceKind::Video;
    /* The RTSP address of a larger stream of the same camera, which is recorded and not decoded. */
    Setting<std::string> mainStream;
    /* Of a picture set: its folders, patterns and files, and the pictures once they are found. */
    std::vector<std::string> members;
    std::shared_ptr<const std::vector<Path>> pictures;
    Setting<int> width;
    Setting<int> height;
    Setting<Rate> rate;
    Setting<std::string> format;
    Setting<std::string> pattern;
    int index = 0;
    bool loop = false;
    bool drop = true;
    /* The input ends after so many. */
    Setting<int> frames;
    /* It is a job that an earlier run has finished, so it gives no frames. */
    bool hasEnded = false;
    StreamConfig stream;
    /* The shard that runs it, if there are that many. */
    Setting<int> shard;

    /* For TI's image signal processor. */
    std::string subdevice = "/dev/v4l-subdev2";
    Setting<std::string> sensor;
    Setting<bool> lensCorrection;

    /* Whether a pipeline fragment ends is unknown, so it counts as endless. */
    bool ends() const;
    /* The app reads these by itself, with no pipeline. */
    bool isPictures() const
    {
        return kind == SourceKind::Image || kind == SourceKind::Sequence ||
               kind == SourceKind::PictureSet;
    }
};

struct ModelConfig : Named {
    /* For nninfer's `model`. Unset if the entry is too broken to say. */
    Setting<std::string> path;
    std::vector<PropertyOverride> overrides;
    /* TI's apps never open labels_path, so a stale one must not stop a config. */
    std::optional<Value> missingLabels;

    /* The property overrides as settings. It reads the files that they name. */
    Description describe(bool detector) const;
};

enum class SinkKind { Kms, Window, Recording, Pictures, Folder, Remote, Rtsp, Element, Fragment };
enum class Encoding { H264, Mp4, Jpeg };
enum class PerformanceStyle { None, Text, Graph };

/* What a recording needs to know of the video that it is to match. */
struct OriginalVideo {
    InputConfig input;
    /* With its sound. 0 if it is not known. */
    double bitsPerSecond = 0;
    double pixelsPerSecond = 0;
    Size size;
    /* The caps of each sound track, with only the fields that name its codec. */
    std::vector<std::string> soundTracks;
};

struct OutputConfig : Named {
    /* Unset if the entry is too broken to say. */
    Setting<std::string> sink;
    SinkKind kind = SinkKind::Element;
    Setting<Size> size;
    /* Flows with no rectangle share the output in rows and columns. */
    bool grid = false;
    int connector = 0;
    std::string host = "0.0.0.0";
    int port = 8081;
    RtspAddress rtsp;
    Setting<Encoding> encoding;
    Setting<std::string> encoder;
    Setting<int> bitsPerSecond;
    Setting<int> keyframeInterval;
    /* It keeps its input's sound, and has about its size and quality. */
    Setting<bool> matchesInput;
    /* For that, if the input is a finite video that has been opened. */
    std::optional<OriginalVideo> original;
    PerformanceStyle performance = PerformanceStyle::None;
    /* For a sink that is given by its element's name. */
    Setting<Options> properties;

    /* Whether the app encodes each frame as a picture by itself, and not with an element. */
    bool writesOwnPictures() const;
};

struct DebugConfig {
    enum InferencePipeline { Inputs = 1, Outputs = 2, FrameResults = 4 };

    int mask = 0;
    Path folder = "debug_out";
    /* Inclusive, and counted from 1. */
    int firstFrame = 1;
    int lastFrame = INT_MAX;
};

/* The numbers are indices into AppConfig's lists. */
struct FlowConfig : Named {
    size_t input = 0;
    /* In the order in which they run. None is video alone. */
    std::vector<size_t> models;
    std::optional<size_t> output;
    std::optional<Rect> tile;
    DebugConfig debug;
};

struct AppConfig {
    Path file;
    /* Set if a program has made the config. `file` is then only its name in messages. */
    std::optional<std::string> text;
    std::string title;
    std::optional<int> logLevel;
    std::vector<InputConfig> inputs;
    std::vector<ModelConfig> models;
    std::vector<OutputConfig> outputs;
    std::vector<FlowConfig> flows;
    /* The file's text, and all of its inputs. Null if it could not be read. */
    std::shared_ptr<const std::string> content;
    std::shared_ptr<const WrittenSite> written;
};

} // namespace nnpipe::app
