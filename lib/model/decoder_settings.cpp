#include "model/decoder_settings.h"

#include <tuple>

namespace nnpipe {

namespace {

using S = DecodeSettings;

constexpr std::tuple kReadByRecognition = {
    &S::task,           &S::labels,       &S::decoder,     &S::iou,
    &S::activation,     &S::boxFormat,    &S::boxUnits,    &S::strides,
    &S::anchorsPerCell, &S::columns,      &S::boxCoding,   &S::anchors,
    &S::anchorStrides,  &S::anchorScales, &S::variances,   &S::scaleXy,
    &S::gridOffset,     &S::scorePowers,  &S::suppression, &S::background,
    &S::keypoints,      &S::keypointScale};

} // namespace

DecodeSettings settingsForRecognition(const DecodeSettings &all)
{
    DecodeSettings some;
    std::apply([&](auto... member) { ((some.*member = all.*member), ...); }, kReadByRecognition);
    return some;
}

DecodeSettings settingsForDecoder(DecodeSettings all)
{
    all.threshold = {};
    all.keepTensors = {};
    return all;
}

} // namespace nnpipe
