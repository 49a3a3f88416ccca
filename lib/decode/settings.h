#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/class_filter.h"
#include "core/columns.h"
#include "core/labels.h"
#include "core/setting.h"
#include "core/skeleton.h"
#include "core/task.h"

namespace nnpipe {

/* The enumerators are in the order of their spellings in the key table. */
enum class Activation { None, Sigmoid, Softmax };
enum class BoxFormat { Xyxy, Yxyx, Xywh, Cxcywh, Cycxhw };
enum class BoxUnits { Pixels, Normalized };
enum class Suppression { PerClass, AnyClass, None };

/* What a detector's numbers for a box are relative to. docs/reference/decoders.md has the formulas.
 */
enum class BoxCoding { Direct, Grid, Offsets, Ssd, Darknet, Yolov5, Distances, Tanh };

/* Widths and heights for each cell, or a centre and size for each row. The head tells which. */
struct Anchors {
    std::vector<float> numbers;
    /* The file that they came from, if any. */
    std::string file;

    bool operator==(const Anchors &) const = default;
};

struct KeypointShape {
    size_t count = 0;
    /* 2, or 3 with a score or a depth. */
    size_t values = 2;

    bool operator==(const KeypointShape &) const = default;
};

/* Values of the setting `background` that are not class ids. */
constexpr int kNoBackground = -1;
constexpr int kLastIsBackground = -2;

constexpr int kMostDetections = 100'000;

/* Per model: how its outputs become predictions, and which of those are kept. */
struct DecodeSettings {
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
    Setting<bool> keepTensors;
    /* These two are for a script too. The second is in seconds. */
    Setting<std::string> python;
    Setting<float> codeTimeout;

    bool operator==(const DecodeSettings &) const = default;
};

} // namespace nnpipe
