#include <algorithm>
#include <cmath>

#include "config/setting_text.h"
#include "decode/value_range.h"
#include "eval/comparison.h"
#include "preproc/preprocessor.h"

namespace nnpipe {

namespace {

/* Mean differences, in levels of 255. OpenCV's own scaler is within half a level of ours. */
constexpr double kSameLevels = 0.75;
constexpr double kUnrelatedLevels = 12;

size_t indexOf(const InputSpec &spec, Layout layout, int x, int y, int channel)
{
    const size_t pixel = static_cast<size_t>(y) * spec.size.width + x;
    return layout == Layout::Nhwc
               ? pixel * spec.channels() + channel
               : static_cast<size_t>(channel) * spec.size.width * spec.size.height + pixel;
}

/* Calls `function` with each position and channel of the tensor. */
template <typename Function>
void forEachSample(const InputSpec &spec, Function &&function)
{
    for (int channel = 0; channel < spec.channels(); channel++) {
        for (int y = 0; y < spec.size.height; y++) {
            for (int x = 0; x < spec.size.width; x++)
                function(x, y, channel);
        }
    }
}

/* The numbers as they are stored. */
std::vector<float> storedIn(Tensor tensor)
{
    tensor.info.quantization = {};
    tensor.info.channels = {};
    return tensor.reals();
}

/* One way in which the reference may have been made, with the straight line that suits it best. */
struct Explanation {
    /* Its mean and scale give the stored numbers' real values. */
    InputSpec spec;
    Layout layout;
    /* What is left, in levels. */
    double residual = INFINITY;
    bool padded = false;
};

struct LineFit {
    double count = 0;
    double sumX = 0;
    double sumY = 0;
    double sumXx = 0;
    double sumXy = 0;

    void add(double x, double y)
    {
        count++;
        sumX += x;
        sumY += y;
        sumXx += x * x;
        sumXy += x * y;
    }
    double slope() const { return (count * sumXy - sumX * sumY) / (count * sumXx - sumX * sumX); }
    /* The x at which y is 0. */
    double root() const { return (sumX - sumY / slope()) / count; }
};

Explanation explain(const InputSpec &guess, Layout layout, const Picture &picture,
                    const std::vector<float> &stored)
{
    const InputSpec plain = {guess.size, guess.resize, guess.align, 0, guess.color, layout};
    TensorMemory memory(plain.bytes());
    const Rect area =
        Preprocessor(plain).run(picture.image(), Rect::of(picture.size), memory).picture;
    const auto *pixels = reinterpret_cast<const float *>(memory.data());
    const auto isPicture = [&](int x, int y) { return !area.intersected({x, y, 1, 1}).empty(); };

    Explanation found{guess, layout, 0, area.size() != guess.size};
    std::array<LineFit, 3> lines;
    forEachSample(guess, [&](int x, int y, int channel) {
        const size_t index = indexOf(guess, layout, x, y, channel);
        if (isPicture(x, y))
            lines[channel].add(pixels[index], guess.quantization[channel].toReal(stored[index]));
    });
    for (size_t channel = 0; channel < lines.size(); channel++) {
        found.spec.scale[channel] = static_cast<float>(lines[channel % guess.channels()].slope());
        found.spec.mean[channel] = static_cast<float>(lines[channel % guess.channels()].root());
    }

    ValueRange padding;
    forEachSample(guess, [&](int x, int y, int channel) {
        const size_t index = indexOf(guess, layout, x, y, channel);
        const float level =
            guess.quantization[channel].toReal(stored[index]) / found.spec.scale[channel] +
            found.spec.mean[channel];
        if (isPicture(x, y))
            found.residual += std::abs(level - pixels[index]) / lines[0].count / guess.channels();
        else if (std::isfinite(level))
            padding.add({level, level, level, 1});
    });
    found.spec.pad = static_cast<int>(std::lround(std::clamp(padding.mean(), 0.0, 255.0)));
    return found;
}

/* Our own way comes first, and another must be clearly better. */
Explanation bestExplanation(const InputSpec &ours, Layout shown, const Picture &picture,
                            const std::vector<float> &stored)
{
    constexpr double kClearlyBetter = 0.8;
    const ColorOrder swapped = ours.color == ColorOrder::Rgb ? ColorOrder::Bgr : ColorOrder::Rgb;
    Explanation best{ours, shown};
    for (const Layout layout : {shown, shown == Layout::Nchw ? Layout::Nhwc : Layout::Nchw}) {
        for (const auto &[resize, align] :
             {std::pair(ours.resize, ours.align), std::pair(Resize::Stretch, Align::Center),
              std::pair(Resize::Letterbox, Align::Center),
              std::pair(Resize::Letterbox, Align::TopLeft),
              std::pair(Resize::Crop, Align::Center)}) {
            for (const ColorOrder color :
                 {ours.color, ours.color == ColorOrder::Gray ? ours.color : swapped}) {
                InputSpec guess = ours;
                guess.resize = resize;
                guess.align = align;
                guess.color = color;
                const Explanation found = explain(guess, layout, picture, stored);
                if (found.residual < best.residual * kClearlyBetter - 0.01)
                    best = found;
            }
        }
    }
    return best;
}

/* A fit is never exact, so numbers that are close to usual ones are taken to be those. */
PreprocessDefaults::Normalisation tidied(const InputSpec &spec)
{
    PreprocessDefaults::Normalisation fitted = {
        spec.mean, {1 / spec.scale[0], 1 / spec.scale[1], 1 / spec.scale[2]}};
    for (const auto &usual :
         {kBytePixels, kUnitPixels, kSignedPixels, kImageNetRgb, kImageNetBgr}) {
        bool close = true;
        for (size_t i = 0; i < usual.mean.size(); i++)
            close = close && std::abs(usual.mean[i] - fitted.mean[i]) < 2.5F &&
                    std::abs(fitted.std[i] / usual.std[i] - 1) < 0.03F;
        if (close)
            return usual;
    }
    for (size_t i = 0; i < fitted.mean.size(); i++) {
        fitted.mean[i] = std::round(fitted.mean[i] * 2) / 2 + 0.0F;
        fitted.std[i] =
            static_cast<float>(parseNumber(fmt::format("{:.3g}", fitted.std[i])).value_or(1));
    }
    return fitted;
}

std::string causeInScaling(const InputSpec &ours, const InputSpec &theirs, double residual)
{
    const PreprocessDefaults::Normalisation wanted = tidied(theirs);
    double apart = 0;
    for (int channel = 0; channel < ours.channels(); channel++) {
        for (const float pixel : {0.0F, 255.0F}) {
            const float real = (pixel - wanted.mean[channel]) / wanted.std[channel];
            apart = std::max<double>(
                apart, std::abs(real / ours.scale[channel] + ours.mean[channel] - pixel));
        }
    }
    /* Blurring flattens the line a little. */
    if (apart < 1 + 3 * residual)
        return {};
    const double ratio = std::abs(wanted.std[0] * ours.scale[0]);
    const bool by255 = std::abs(std::max(ratio, 1 / ratio) / 255 - 1) < 0.05;
    return fmt::format("{}. Set mean={} std={}",
                       by255
                           ? fmt::format("a scale of 255: the reference's numbers are 255 times {}",
                                         ratio > 1 ? "smaller" : "larger")
                           : "another normalisation",
                       textOf(wanted.mean), textOf(wanted.std));
}

std::vector<std::string> causesOf(const InputSpec &ours, const Explanation &best)
{
    const InputSpec &theirs = best.spec;
    if (!(best.residual < kUnrelatedLevels))
        return {
            "the reference is not this picture, stretched, letterboxed or cropped to its centre. "
            "Check that both use the same file, and look for a crop, flip or rotation in the "
            "reference"};

    std::vector<std::string> causes;
    if (best.layout != ours.layout)
        causes.push_back(fmt::format(
            "another layout: the reference's values are in {} order. Transpose it to the model's, "
            "or set layout if the model takes either",
            best.layout == Layout::Nhwc ? "NHWC" : "NCHW"));
    if (theirs.color != ours.color)
        causes.push_back(
            fmt::format("swapped channels: red and blue are the other way round. Set color={}",
                        theirs.color == ColorOrder::Bgr ? "bgr" : "rgb"));
    if (theirs.resize != ours.resize && !best.padded)
        causes.push_back(fmt::format("another way of resizing, with no padding. Set resize={}",
                                     theirs.resize == Resize::Crop ? "crop" : "stretch"));
    else if (best.padded && (theirs.resize != ours.resize || theirs.align != ours.align ||
                             std::abs(theirs.pad - ours.pad) > 1 + best.residual))
        causes.push_back(fmt::format("other padding. Set resize=letterbox align={} pad={}",
                                     theirs.align == Align::Center ? "center" : "top-left",
                                     theirs.pad));
    if (std::string scaling = causeInScaling(ours, theirs, best.residual); !scaling.empty())
        causes.push_back(std::move(scaling));
    if (causes.empty())
        causes.emplace_back("another scaler or JPEG decoder: Pillow and torchvision blur when they "
                            "shrink, and some "
                            "letterboxes round their size down. Ours is OpenCV's INTER_LINEAR. No "
                            "setting changes that; "
                            "'nnpipe eval' shows what it costs");
    return causes;
}

} // namespace

Tensor asModelInput(const OfflineRunner &runner, const Tensor &reference)
{
    constexpr float kLargestReal = 8;
    TensorInfo info = runner.model().input();
    info.shape = reference.info.shape;
    if (!isInteger(info.type) || isInteger(reference.info.type) ||
        rangeOf(reference).reach() > kLargestReal) {
        info.quantization = {};
        info.channels = {};
    }
    /* The pixels of a uint8 array would not survive in int8. Comparing shows the difference. */
    if (isInteger(reference.info.type) && reference.info.type != info.type && isInteger(info.type))
        info.type = DataType::Float32;
    return Tensor::of(info, reference.reals());
}

Comparison compareInputs(const OfflineRunner &runner, const Picture &picture,
                         const Tensor &reference)
{
    const InputSpec &spec = runner.plan().spec;
    Shape shape = reference.info.shape;
    while (shape.size() > 3 && shape[0] == 1)
        shape.erase(shape.begin());
    if (shape.size() == 2)
        shape.insert(spec.layout == Layout::Nchw ? shape.begin() : shape.end(), 1);
    InputShape other = runner.plan().shape;
    other.layout = spec.layout == Layout::Nchw ? Layout::Nhwc : Layout::Nchw;
    const bool sameShape = shape == runner.plan().shape.tensorShape(3);
    if (!sameShape && shape != other.tensorShape(3))
        return {false,
                fmt::format("the reference is {}, and ours is {}", describe(reference.info.shape),
                            describe(runner.plan().shape.tensorShape(4))),
                {"another size. Set size if the model leaves it open; otherwise the reference was "
                 "not saved just before the model"}};

    const Layout shown = sameShape || spec.channels() == 1 ? spec.layout : other.layout;
    const std::vector<float> ours = storedIn(runner.prepare(picture).input);
    const std::vector<float> theirs = storedIn(asModelInput(runner, reference));
    double levels = 0;
    forEachSample(spec, [&](int x, int y, int channel) {
        const float apart = ours[indexOf(spec, spec.layout, x, y, channel)] -
                            theirs[indexOf(spec, shown, x, y, channel)];
        levels += std::abs(apart * spec.quantization[channel].scale / spec.scale[channel]) /
                  static_cast<double>(ours.size());
    });

    Comparison comparison{levels <= kSameLevels && shown == spec.layout,
                          fmt::format("pixels are {:.2f} levels of 255 apart on average", levels)};
    if (shown != spec.layout)
        comparison.measure = fmt::format("the reference is {}; in our order, {}",
                                         describe(reference.info.shape), comparison.measure);
    if (!comparison.same)
        comparison.causes = causesOf(spec, bestExplanation(spec, shown, picture, theirs));
    return comparison;
}

} // namespace nnpipe
