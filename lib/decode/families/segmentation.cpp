#include <algorithm>
#include <cmath>

#include "decode/families/family.h"
#include "decode/map_shape.h"
#include "decode/scan.h"

namespace nnpipe {

namespace {

class SegmentationDecoder final : public Decoder
{
public:
    using Decoder::Decoder;

private:
    void decodeFrame(const Tensors &outputs, const InputMapping &mapping,
                     Predictions &results) override
    {
        addClassMap(classify(outputs), mapping, results);
    }

    ClassMap classify(const Tensors &outputs)
    {
        const std::optional<MapShape> shape = mapShapeOf(context(), outputs);
        if (!shape)
            refuseOutputs(outputs);
        const Tensor &output = outputs[0];
        ClassMap map{shape->size, std::vector<uint16_t>(shape->cells())};
        map.background =
            *settings().background == kLastIsBackground
                ? static_cast<int>(std::max(shape->channels, context().labelCount())) - 1
                : *settings().background;

        if (shape->channels > 1) {
            matchLabels(shape->channels, settings().background ? map.background : kNoBackground);
            scan::best().argMax(output, *shape, map.ids.data());
            return map;
        }

        /* A mask that is all 0 or 1 reads the same either way. One fraction settles it. */
        isMask_ = isMask_ || *settings().activation != Activation::None ||
                  output.info.quantization.scale < kFinestIdStep || !holdsClassIds(output);
        if (!isMask_ && context().labelCount() == 1)
            matchLabels(2, 0);
        const Quantization quantization = output.info.quantization;
        const float least = isMask_ ? leastForeground(output) : 0;
        output.visit([&](const auto *data) {
            std::transform(data, data + shape->cells(), map.ids.begin(), [&](auto stored) {
                const float value = quantization.toReal(static_cast<float>(stored));
                return static_cast<uint16_t>(isMask_ ? static_cast<float>(value > least) : value);
            });
        });
        return map;
    }

    float leastForeground(const Tensor &output)
    {
        matchLabels(2, 0);
        logits_ = logits_ || !rangeOf(output).withinUnit();
        const bool logits =
            settings().activation ? *settings().activation != Activation::None : logits_;
        return logits ? std::log(threshold() / (1 - threshold())) : threshold();
    }

    static constexpr float kFinestIdStep = 0.5F;

    bool isMask_ = false;
    bool logits_ = false;
};

int pointsFor(const MapShape &shape, const DecodeContext &context, const Tensor &output)
{
    if (shape.size.width < 2 || shape.size.height < 2 || shape.aspectError(context.input) > 1)
        return kOnlyIfNamed;
    /* One channel could be a detector's table, unless it is shaped just like the picture. */
    if (shape.channels == 1)
        return (isInteger(output.info.type) && !output.info.isQuantized()) ||
                       shape.mirrors(context.input)
                   ? kDecisiveEvidence
                   : kOnlyIfNamed;

    /* A network that ends in three channels from -1 to 1 paints a picture. */
    if (shape.channels == 3 && context.labelCount() == 0 && context.hints.usesAny({"tanh"}) &&
        rangeOf(output).reach() <= 1)
        return 0;

    /* A coarse map with room for a box and a score in each cell is more likely a detector's. */
    constexpr int kCoarsestStride = 8;
    constexpr size_t kBoxAndScore = 5;
    const bool fine = shape.size.width * kCoarsestStride >= context.input.width;
    return fine || shape.channels <= kBoxAndScore || shape.channels == context.labelCount()
               ? kStrongEvidence
               : 0;
}

std::optional<FamilyMatch> readMask(const DecodeContext &context, const Tensors &outputs)
{
    const std::optional<MapShape> shape = mapShapeOf(context, outputs);
    if (!shape)
        return std::nullopt;
    /* TensorFlow's portrait masks, MediaPipe's among them, take pixels from 0 to 1. */
    const bool portrait =
        shape->channels == 1 && context.inputLayout == Layout::Nhwc && context.hints.endsInSigmoid;
    return FamilyMatch{.score = pointsFor(*shape, context, outputs[0]),
                       .preprocessing = context.hints.ultralytics ? kUltralytics
                                        : portrait                ? PreprocessDefaults{kUnitPixels}
                                                                  : PreprocessDefaults(),
                       .create = create<SegmentationDecoder>,
                       .classes = shape->channels > 1 ? shape->channels : 0};
}

} // namespace

Family segmentationFamily()
{
    return {"segmentation", Task::Segmentation, 0.5F,
            "an output with a score for each class and pixel (1xHxWxC or 1xCxHxW), or with a class "
            "id or one score for each pixel (1xHxW)",
            readMask};
}

} // namespace nnpipe
