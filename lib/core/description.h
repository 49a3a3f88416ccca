#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "core/class_filter.h"
#include "core/columns.h"
#include "core/geometry.h"
#include "core/skeleton.h"
#include "core/tensor_spec.h"
#include "core/zone_spec.h"

/*
 * The one form that every source of facts about a model takes. The enumerators are in the order of
 * their spellings in config/keys.cpp.
 */
namespace nnpipe {

enum class Task {
    Detection,
    Classification,
    Segmentation,
    Pose,
    InstanceSegmentation,
    OrientedDetection,
    Landmarks,
    Depth,
    Embedding,
    Raw,
};

constexpr bool givesDetections(Task task)
{
    return task == Task::Detection || task == Task::Pose || task == Task::InstanceSegmentation ||
           task == Task::OrientedDetection || task == Task::Landmarks;
}

enum class Resize { Stretch, Letterbox, Crop };
enum class Align { TopLeft, Center };
enum class ColorOrder { Rgb, Bgr, Gray };
enum class Activation { None, Sigmoid, Softmax };
enum class BoxFormat { Xyxy, Yxyx, Xywh, Cxcywh, Cycxhw };
enum class BoxUnits { Pixels, Normalized };
enum class Suppression { PerClass, AnyClass, None };
enum class Isolation { Process, None };
enum class Mode { EveryFrame, Live };
enum class Draw { Never, Always };
enum class Publish { Frames, Changes, Events };

/* What a detector's numbers for a box are relative to. docs/heads.md has the formulas. */
enum class BoxCoding { Direct, Grid, Offsets, Ssd, Darknet, Yolov5, Distances, Tanh };

/* A value that a source may leave unsaid, with where it was said, for messages. */
template <typename T>
class Setting
{
public:
    Setting() = default;
    Setting(T value, std::string origin)
        : value_(std::move(value)), origin_(std::move(origin)), set_(true)
    {
    }

    explicit operator bool() const { return set_; }
    const T &operator*() const { return value_; }
    const T *operator->() const { return &value_; }
    T valueOr(const T &fallback) const { return set_ ? value_ : fallback; }
    const std::string &origin() const { return origin_; }

    void inherit(const Setting &weaker)
    {
        if (!set_)
            *this = weaker;
    }

private:
    T value_{};
    std::string origin_;
    bool set_ = false;
};

/* One number for each channel of the tensor, in its order. Grey uses the first. */
using PerChannel = std::array<float, 3>;
using Options = std::map<std::string, std::string>;

/* A name for a model as the user gave it, and the folder that it is relative to. */
struct ModelReference {
    std::string text;
    Path base;
};

struct Labels {
    /* By class id. A class with no name has an empty string. */
    std::vector<std::string> names;
    /* The file or set that they came from, for messages. */
    std::string source;
    /* Whether the model brought them, in which case the user cannot correct them. */
    bool embedded = false;
    /* Whether they were matched to the model's ids one by one, so that their count says nothing. */
    bool matched = false;
};

/* Widths and heights for each cell, or a centre and size for each row. The head tells which. */
struct Anchors {
    std::vector<float> numbers;
    /* The file that they came from, if any. */
    std::string file;
};

struct KeypointShape {
    size_t count = 0;
    /* 2, or 3 with a score or a depth. */
    size_t values = 2;
};

/* Values of the setting `background` that are not class ids. */
constexpr int kNoBackground = -1;
constexpr int kLastIsBackground = -2;

constexpr float kDefaultTileOverlap = 0.2F;
constexpr int kDefaultFitStep = 32;
constexpr int kDefaultMotionThreshold = 12;
constexpr int kDefaultMotionRefresh = 1000;

struct PreprocessSettings {
    Setting<Size> size;
    Setting<Resize> resize;
    Setting<Align> align;
    Setting<int> pad;
    /* Red, green and blue, in place of `pad`. */
    Setting<PerChannel> padColor;
    /* The frame is fitted to this, and `size` is cut from its middle. */
    Setting<Size> resizeTo;
    Setting<ColorOrder> color;
    Setting<Layout> layout;
    Setting<PerChannel> mean;
    /* The key `std` sets this too, to its reciprocal. */
    Setting<PerChannel> scale;

    Setting<Rect> area;
    /* Columns and rows. */
    Setting<Size> tiles;
    Setting<float> tileOverlap;
    Setting<bool> tilesOnly;
    Setting<ClassFilter> regions;
    Setting<float> regionMargin;
    Setting<bool> regionSquare;
    Setting<int> regionMinSize;
    Setting<int> maxRegions;
    /* In milliseconds. */
    Setting<int> regionReuse;

    Setting<bool> fit;
    Setting<int> fitStep;
    Setting<bool> motionGate;
    Setting<int> motionThreshold;
    /* In milliseconds. */
    Setting<int> motionRefresh;
};

constexpr int kDefaultMaxRestarts = 5;
constexpr int kDefaultMaxLatency = 100;
/* How many seconds a job on a file waits for a worker, a server or a broker. */
constexpr float kDefaultOutageTimeout = 30;

struct InferenceSettings {
    Setting<std::string> backend;
    Setting<std::string> delegate;
    Setting<Options> options;
    Setting<int> threads;
    Setting<Isolation> isolation;
    Setting<bool> fallback;
    Setting<float> minOffload;
    /* In seconds. */
    Setting<float> loadTimeout;
    Setting<float> runTimeout;
    Setting<float> outageTimeout;
    Setting<int> maxRestarts;
    Setting<std::vector<TensorSpec>> inputTensors;
    Setting<std::vector<TensorSpec>> outputTensors;
    Setting<std::vector<ExtraInput>> extraInputs;
    Setting<std::vector<OutputStep>> outputTransform;
    Setting<int> maxBatch;
    Setting<int> instances;
    Setting<Mode> mode;
    /* In milliseconds. */
    Setting<int> maxLatency;
};

constexpr int kMostDetections = 100'000;
constexpr float kDefaultOpacity = 0.5F;
constexpr int kDefaultTrackMemory = 2000;
constexpr int kDefaultSpoolSize = 64;
/* How long the end of a stream waits for a broker. */
constexpr std::chrono::seconds kLongestDelivery(5);

struct PostprocessSettings {
    Setting<Task> task;
    Setting<std::shared_ptr<const Labels>> labels;
    Setting<std::string> decoder;
    Setting<float> threshold;
    Setting<float> iou;
    Setting<int> maxDetections;
    Setting<int> topK;
    Setting<Activation> activation;
    Setting<BoxFormat> boxFormat;
    Setting<BoxUnits> boxUnits;
    Setting<std::vector<int>> strides;
    Setting<std::vector<int>> anchorsPerCell;
    Setting<ColumnPlan> columns;
    Setting<BoxCoding> boxCoding;
    Setting<Anchors> anchors;
    Setting<std::vector<int>> anchorStrides;
    Setting<std::vector<float>> anchorScales;
    Setting<std::vector<float>> variances;
    Setting<std::vector<float>> scaleXy;
    Setting<float> gridOffset;
    Setting<std::vector<float>> scorePowers;
    Setting<float> objectnessThreshold;
    Setting<Suppression> suppression;
    Setting<int> background;
    Setting<int> labelOffset;
    Setting<KeypointShape> keypoints;
    Setting<float> keypointScale;
    Setting<Skeleton> skeleton;
    Setting<ClassFilter> classes;
    Setting<bool> track;
    Setting<float> trackThreshold;
    /* In milliseconds. */
    Setting<int> trackMemory;
    Setting<int> trail;
    Setting<int> maxAge;
    /* The word `none` gives null here, and an empty `results`, to undo a weaker source's. */
    Setting<std::shared_ptr<const ZoneSpecs>> zones;
    Setting<std::shared_ptr<const ZoneSpecs>> lines;
    Setting<std::string> countsFile;
    Setting<ClassFilter> blur;
    Setting<Draw> draw;
    Setting<float> opacity;
    Setting<int> textSize;
    Setting<std::string> results;
    Setting<Publish> publish;
    Setting<std::string> credentials;
    Setting<std::string> clientId;
    /* In seconds. */
    Setting<float> deliveryTimeout;
    Setting<std::string> spool;
    /* In MiB. */
    Setting<int> spoolSize;
    Setting<std::string> streamId;
    Setting<Options> tags;
    Setting<bool> postMessages;
    Setting<bool> keepTensors;

    bool counts() const { return *zones || *lines; }
    bool blurs() const { return blur && blur->names != std::vector<std::string>{"none"}; }
    bool needsSpool() const { return counts() || *publish != Publish::Frames; }
};

struct Description {
    Setting<ModelReference> model;
    PreprocessSettings preprocess;
    InferenceSettings inference;
    PostprocessSettings postprocess;
};

} // namespace nnpipe
