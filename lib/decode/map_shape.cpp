#include "decode/map_shape.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace nnpipe {

namespace {

constexpr size_t kMostClasses = size_t{std::numeric_limits<uint16_t>::max()} + 1;

/* How much of each of `cells` lies between `from` and `to`, on an axis of `length` pixels. */
std::vector<double> coverage(int cells, int length, int from, int to)
{
    const double scale = static_cast<double>(cells) / length;
    std::vector<double> covered(cells);
    for (int i = 0; i < cells; i++)
        covered[i] =
            std::max(0.0, std::min<double>(i + 1, to * scale) - std::max<double>(i, from * scale));
    return covered;
}

} // namespace

double MapShape::aspectError(Size input) const
{
    return std::abs(
        std::log2(static_cast<double>(size.width) * input.height / size.height / input.width));
}

bool MapShape::mirrors(Size input) const
{
    /* The most that rounding a map's sides adds. */
    constexpr double kSameAspect = 0.05;
    constexpr int kCoarsestStride = 16;
    return aspectError(input) < kSameAspect && size.width <= input.width &&
           size.width * kCoarsestStride >= input.width;
}

std::optional<MapShape> mapShapeOf(const DecodeContext &context, const Tensors &outputs)
{
    const auto differs = [&](const Tensor &other) {
        return other.info.shape != outputs[0].info.shape;
    };
    if (outputs.empty() || outputs[0].info.elements() == 0 ||
        std::any_of(outputs.begin(), outputs.end(), differs))
        return std::nullopt;
    std::vector<int> dims(outputs[0].info.shape.begin(), outputs[0].info.shape.end());
    if (dims.size() > 2 && dims[0] == 1)
        dims.erase(dims.begin());
    if (dims.size() == 2 && dims[0] > 1)
        return MapShape{{dims[1], dims[0]}};
    if (dims.size() != 3)
        return std::nullopt;

    /* The map is shaped like the input. Labels, and then the input's own layout, break a tie. */
    const MapShape last = {{dims[1], dims[0]}, static_cast<size_t>(dims[2]), Layout::Nhwc};
    const MapShape first = {{dims[2], dims[1]}, static_cast<size_t>(dims[0]), Layout::Nchw};
    const auto doubt = [&](const MapShape &shape) {
        return std::tuple(shape.aspectError(context.input), shape.channels != context.labelCount(),
                          shape.layout != context.inputLayout);
    };
    const MapShape &shape = doubt(last) < doubt(first) ? last : first;
    return shape.channels <= kMostClasses ? std::optional(shape) : std::nullopt;
}

bool holdsClassIds(const Tensor &output)
{
    const Quantization quantization = output.info.quantization;
    return output.visit([&](const auto *data) {
        return std::all_of(data, data + output.info.elements(), [&](auto stored) {
            const float value = quantization.toReal(static_cast<float>(stored));
            return value >= 0 && value < kMostClasses &&
                   value == static_cast<float>(static_cast<int>(value));
        });
    });
}

std::vector<float> coverageOf(Size cells, const InputMapping &mapping)
{
    const Rect &picture = mapping.picture;
    const auto columns = coverage(cells.width, mapping.tensor.width, picture.x, picture.right());
    std::vector<float> shares;
    shares.reserve(columns.size() * cells.height);
    for (const double height :
         coverage(cells.height, mapping.tensor.height, picture.y, picture.bottom())) {
        for (const double width : columns)
            shares.push_back(static_cast<float>(width * height));
    }
    return shares;
}

} // namespace nnpipe
