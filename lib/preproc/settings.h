#pragma once

#include "core/class_filter.h"
#include "core/input_spec.h"

namespace nnpipe {

constexpr float kDefaultTileOverlap = 0.2F;
constexpr int kDefaultFitStep = 32;
constexpr int kDefaultMotionThreshold = 12;
constexpr int kDefaultMotionRefresh = 1000;

/* In the order of their spellings in the key table. */
enum class Normalization { Bytes, Unit, Signed, ImageNet, Clip };
enum class PreprocessorKind { Cpu, Gl };
enum class RegionAlign { None, Corners, Keypoints };

/* Per model: how pixels become its input tensor. */
struct InputSettings {
    Setting<Size> size;
    Setting<Resize> resize;
    Setting<Align> align;
    Setting<int> pad;
    /* Red, green and blue, in place of `pad`. */
    Setting<PerChannel> padColor;
    /* The frame is fitted to this, and `size` is cut from its middle. */
    Setting<Size> resizeTo;
    Setting<CropRounding> cropRounding;
    /* With these, the input has the shape of the frame. */
    Setting<int> shortSide;
    Setting<int> longSide;
    Setting<Interpolation> interpolation;
    Setting<ColorOrder> color;
    Setting<Layout> layout;
    /* It stands for a mean and a scale. */
    Setting<Normalization> normalize;
    Setting<PerChannel> mean;
    /* The key `std` sets this too, to its reciprocal. */
    Setting<PerChannel> scale;
    /* The input has the frame's own size, or more if its shorter side is less than this. */
    Setting<int> minSide;
    /* The input grows wider for a long line of text. */
    Setting<bool> widen;

    bool operator==(const InputSettings &) const = default;
};

/* Per stream: which frames, and which parts of them, the model is given. */
struct CropSettings {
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

    /* The samples of 16-bit grey that become black and white. */
    Setting<std::vector<int>> grayRange;

    Setting<bool> fit;
    Setting<int> fitStep;
    Setting<bool> motionGate;
    Setting<int> motionThreshold;
    /* In milliseconds. */
    Setting<int> motionRefresh;

    Setting<RegionAlign> regionAlign;
    /* Where a parent's keypoints are to lie in the input: x and y for each. */
    Setting<std::vector<float>> regionPoints;

    Setting<PreprocessorKind> preprocessor;

    bool operator==(const CropSettings &) const = default;
};

/* Those of nnpreproc. */
struct PreprocessSettings : InputSettings, CropSettings {
    bool operator==(const PreprocessSettings &) const = default;
};

} // namespace nnpipe
