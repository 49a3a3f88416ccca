/* The keys of nnpreproc. */

#include <cmath>

#include "config/keys/key_makers.h"
#include "config/keys/sections.h"

namespace nnpipe {

namespace {

using Type = Key::Type;
using key::choice, key::ranged, key::text, key::unsetAs;

constexpr int kLongestFrameSide = 65536;

PerChannel readFactors(const Value &value)
{
    const PerChannel factors = value.asPerChannel();
    for (const float factor : factors) {
        if (!std::isnormal(factor))
            value.refuse("one number or three, none of them zero.");
    }
    return factors;
}

PerChannel readDivisors(const Value &value)
{
    PerChannel factors = readFactors(value);
    for (float &factor : factors)
        factor = 1 / factor;
    return factors;
}

PerChannel readColor(const Value &value)
{
    const std::vector<float> levels = value.asNumbers(0, 255, 3);
    return {levels[0], levels[1], levels[2]};
}

Rect readArea(const Value &value)
{
    const std::vector<std::string> items = value.asList();
    std::vector<int> numbers;
    for (const std::string &item : items) {
        if (const auto number = parseInteger(item, numbers.size() < 2 ? 0 : 1, kLongestFrameSide))
            numbers.push_back(*number);
    }
    /* An area of one pixel is meant as shares of the frame, and would leave all of it unexamined.
     */
    if (items.size() != 4 || numbers.size() != 4 || std::ranges::max(numbers) <= 1)
        value.refuse("x, y, width and height in whole pixels, such as 100,50,640,480.");
    return {numbers[0], numbers[1], numbers[2], numbers[3]};
}

Size readGrid(const Value &value)
{
    constexpr int kMostAlongASide = 16;
    const std::vector<std::string> parts =
        value.kind == Value::Kind::List ? value.items : words(value.asText(), "xX, ");
    const auto count = [&](size_t i) {
        return parts.size() == 2 ? parseInteger(parts[i], 1, kMostAlongASide).value_or(0) : 0;
    };
    if (count(0) == 0 || count(1) == 0)
        value.refuse(
            fmt::format("columns x rows, such as 3x2, with at most {} of each.", kMostAlongASide));
    return {count(0), count(1)};
}

std::vector<int> readGrayRange(const Value &value)
{
    std::vector<int> ends = value.asIntegers(0, 65535);
    if (ends.size() != 2 || ends[0] == ends[1])
        value.refuse("the two samples that are black and white, such as 29000,31000.");
    return ends;
}

void addScalingKeys(const SectionBuilder<PreprocessSettings> &section)
{
    using S = PreprocessSettings;
    section.add(&S::cropRounding,
                choice("crop-rounding", {"up", "down", "even"},
                       "With resize-to, how half a pixel is rounded at the start of the cut: up, "
                       "down as in Hugging Face, or to even as in torchvision"));
    section.add(&S::shortSide,
                ranged("short-side", Type::Integer, 1, 8192,
                       "For a model of dynamic size: give the input the frame's shape, with a "
                       "shorter side of so many pixels"));
    section.add(&S::longSide,
                ranged("long-side", Type::Integer, 1, 8192,
                       "With short-side or min-side, the most pixels of the longer side"));
    section.add(&S::minSide,
                ranged("min-side", Type::Integer, 1, 8192,
                       "For a model of dynamic size: give the input the frame's own size, but a "
                       "shorter side of at least so many pixels"));
    section.add(&S::widen, choice("widen", {"false", "true"},
                                  "For a text reader of dynamic width: widen the input for a long "
                                  "line"));
    section.add(&S::interpolation,
                choice("interpolation",
                       {"linear", "linear-antialias", "cubic-antialias", "area", "nearest"},
                       "How the frame is scaled; linear and area are OpenCV's, and the others are "
                       "Pillow's"));
    section.add(&S::grayRange,
                text("gray-range", "The samples of 16-bit grey that are black and white, such as "
                                   "29000,31000; if not set, they follow the picture"),
                readGrayRange);
    section.add(&S::preprocessor,
                choice("preprocessor", {"cpu", "gl"},
                       "What makes the tensor; auto is gl for frames in GL memory"));
}

void addCoverageKeys(const SectionBuilder<PreprocessSettings> &section)
{
    using S = PreprocessSettings;
    section.add(&S::area,
                text("area", "The only part of the frame to look at: x,y,width,height in pixels"),
                readArea);
    section.add(
        &S::tiles,
        text("tiles",
             "Also run on overlapping tiles, to find small objects: columns x rows, such as 3x2"),
        readGrid);
    section.add(&S::tileOverlap,
                unsetAs(0.2, ranged("tile-overlap", Type::Number, 0, 0.9,
                                    "Fraction of a tile's side that its neighbour sees too")));
    section.add(&S::tilesOnly,
                {"tiles-only",
                 "Leave out the run on the whole image, which finds objects larger than a tile",
                 Type::Flag});
    section.add(&S::regions,
                text("regions", "Run on the earlier detections with these labels or ids, or on "
                                "all, and not on the whole frame"),
                readClassFilter);
    section.add(&S::regionMargin,
                ranged("region-margin", Type::Number, 0, 4,
                       "Added on each side of a region, as a fraction of its box's "
                       "size; if not set, the family's or 0"));
    section.add(&S::regionSquare,
                choice("region-square", {"false", "true"},
                       "Widen each region to a square; if not set, the family's or false"));
    section.add(&S::regionAlign,
                choice("region-align", {"none", "corners", "keypoints"},
                       "What turns each region upright; if not set, what suits the model"));
    section.add(&S::regionPoints,
                key::numbers("region-points", 0, -kLongestSide, kLongestSide,
                             "Where a detection's keypoints are to lie in the model's input, as "
                             "x,y,x,y and so on; if not set, where ArcFace has them"));
    section.add(&S::regionMinSize,
                unsetAs(0, ranged("region-min-size", Type::Integer, 0, kLongestFrameSide,
                                  "Leave out detections with a side of fewer pixels")));
    section.add(&S::maxRegions,
                ranged("max-regions", Type::Integer, 1, 100000,
                       "The most regions to run on for a frame; no limit if not set"));
    section.add(&S::regionReuse,
                ranged("region-reuse", Type::Integer, 0, kDay,
                       "Milliseconds for which a track keeps its result before it is run on again; "
                       "if not set, 0, or as tracking by appearance needs"));
}

void addSavingKeys(const SectionBuilder<PreprocessSettings> &section)
{
    using S = PreprocessSettings;
    section.add(&S::fit, {"fit",
                          "Shrink the dynamic sides of the model's input to the frame's shape, so "
                          "that it does not infer on padding",
                          Type::Flag});
    section.add(
        &S::fitStep,
        unsetAs(
            kDefaultFitStep,
            ranged("fit-step", Type::Integer, 1, 1024,
                   "A fitted side is a multiple of this, which is the model's largest stride")));
    section.add(&S::motionGate,
                {"motion-gate", "Keep the last results, and do not infer, while the image is still",
                 Type::Flag});
    section.add(&S::motionThreshold, unsetAs(kDefaultMotionThreshold,
                                             ranged("motion-threshold", Type::Integer, 0, 255,
                                                    "Levels by which the brightness of any small "
                                                    "patch must change to count as motion")));
    section.add(&S::motionRefresh,
                unsetAs(kDefaultMotionRefresh,
                        ranged("motion-refresh", Type::Integer, 1, kDay,
                               "Milliseconds after which a still image is inferred again")));
}

} // namespace

void addPreprocessKeys(std::vector<Key> &keys)
{
    using S = PreprocessSettings;
    const SectionBuilder<S> section{keys, Section::Preprocess, &Description::preprocess};
    section.add(&S::size, text("size", "Width x height of the model's input, such as 640x480; "
                                       "needed only if that size is dynamic"));
    section.add(&S::resize, choice("resize", {"stretch", "letterbox", "crop", "line"},
                                   "How the frame is fitted to the model's input"));
    section.add(&S::align,
                choice("align", {"top-left", "center"}, "Where a letterboxed image lies"));
    section.add(&S::pad, ranged("pad", Type::Integer, 0, 255,
                                "Pixel value around a letterboxed image, before mean and scale"));
    section.add(
        &S::padColor,
        text("pad-color", "Red, green and blue around a letterboxed image, in place of pad"),
        readColor);
    section.add(&S::resizeTo,
                text("resize-to", "Fit the frame to this larger size, and cut the model's input "
                                  "from its middle, such as 256x256 for 224x224"));
    addScalingKeys(section);
    section.add(&S::color,
                choice("color", {"rgb", "bgr", "gray"}, "Channels of the model's input"));
    section.add(&S::layout,
                choice("layout", {"nchw", "nhwc"}, "Order of the input tensor's dimensions"));
    section.add(&S::normalize,
                choice("normalize", {"0-255", "0-1", "signed", "imagenet", "clip"},
                       "The range of the model's input, in place of mean and std; signed is from "
                       "-1 to 1"));
    section.add(&S::mean, text("mean", "Subtracted from pixels of 0 to 255: one number, or three "
                                       "in the tensor's channel order"));
    section.add(&S::scale,
                text("scale", "Multiplies after the mean is subtracted: one number or three"),
                readFactors);
    section.add(&S::scale,
                text("std", "Divides after the mean is subtracted, in place of scale: one number "
                            "or three"),
                readDivisors);

    /* One setting has two keys. It is shown as std, whose numbers are usually rounder. */
    keys[keys.size() - 2].format = [](const Description &, const Key &) {
        return Setting<std::string>();
    };
    keys.back().format = [](const Description &from, const Key &) -> Setting<std::string> {
        const Setting<PerChannel> &scale = from.preprocess.scale;
        if (!scale)
            return {};
        return {textOf(PerChannel{1 / scale->at(0), 1 / scale->at(1), 1 / scale->at(2)}),
                scale.origin()};
    };
    addCoverageKeys(section);
    addSavingKeys(section);
}

} // namespace nnpipe
