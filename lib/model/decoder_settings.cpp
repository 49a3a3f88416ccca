#include "model/decoder_settings.h"

#include <algorithm>
#include <tuple>

namespace nnpipe {

namespace {

using Post = PostprocessSettings;

constexpr std::tuple kReadByRecognition = {
    &Post::task,           &Post::labels,       &Post::decoder,     &Post::iou,
    &Post::activation,     &Post::boxFormat,    &Post::boxUnits,    &Post::strides,
    &Post::anchorsPerCell, &Post::columns,      &Post::boxCoding,   &Post::anchors,
    &Post::anchorStrides,  &Post::anchorScales, &Post::variances,   &Post::scaleXy,
    &Post::gridOffset,     &Post::scorePowers,  &Post::suppression, &Post::background,
    &Post::keypoints,      &Post::keypointScale};

constexpr auto kReadByDecoders = std::tuple_cat(
    kReadByRecognition, std::tuple(&Post::maxDetections, &Post::topK, &Post::objectnessThreshold,
                                   &Post::labelOffset, &Post::skeleton, &Post::classes));

template <typename T>
bool haveSameValue(const T &a, const T &b)
{
    return a == b;
}

bool haveSameValue(const std::shared_ptr<const Labels> &a, const std::shared_ptr<const Labels> &b)
{
    return a == b || (a && b && a->names == b->names && a->embedded == b->embedded &&
                      a->matched == b->matched);
}

bool haveSameValue(const Anchors &a, const Anchors &b)
{
    return a.numbers == b.numbers;
}

bool haveSameValue(const KeypointShape &a, const KeypointShape &b)
{
    return a.count == b.count && a.values == b.values;
}

bool haveSameValue(const ColumnPlan &a, const ColumnPlan &b)
{
    const auto sameField = [](const Field &x, const Field &y) {
        return x.part == y.part && x.width == y.width;
    };
    return std::ranges::equal(a, b, [&](const OutputColumns &x, const OutputColumns &y) {
        return x.output == y.output && std::ranges::equal(x.fields, y.fields, sameField);
    });
}

template <typename Members>
Post onlyMembers(const Post &all, const Members &members)
{
    Post some;
    std::apply([&](auto... member) { ((some.*member = all.*member), ...); }, members);
    return some;
}

} // namespace

PostprocessSettings settingsForRecognition(const PostprocessSettings &all)
{
    return onlyMembers(all, kReadByRecognition);
}

PostprocessSettings settingsForDecoder(const PostprocessSettings &all)
{
    return onlyMembers(all, kReadByDecoders);
}

bool decodeAlike(const PostprocessSettings &a, const PostprocessSettings &b)
{
    const auto same = [&](auto member) {
        return !(a.*member) == !(b.*member) && haveSameValue(*(a.*member), *(b.*member));
    };
    return std::apply([&](auto... member) { return (same(member) && ...); }, kReadByDecoders);
}

} // namespace nnpipe
