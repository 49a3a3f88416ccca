#include "core/tensor.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "base/text.h"

namespace nnpipe {

namespace {

/* Calls `function` with each element's index and its quantisation. */
template <typename Function>
void forEachElement(const TensorInfo &info, Function &&function)
{
    const std::vector<Quantization> &each = info.channels.each;
    size_t run = each.empty() ? info.elements() : 1;
    for (size_t axis = info.channels.axis + 1; !each.empty() && axis < info.shape.size(); axis++)
        run *= static_cast<size_t>(info.shape[axis]);
    for (size_t first = 0, turn = 0; first < info.elements(); first += run) {
        const Quantization own = each.empty() ? info.quantization : each[turn];
        turn = turn + 1 < each.size() ? turn + 1 : 0;
        for (size_t index = first; index < first + run; index++)
            function(index, own);
    }
}

template <typename T>
T storedAs(float value)
{
    if constexpr (std::is_same_v<T, Half>) {
        return Half::of(value);
    } else if constexpr (std::is_integral_v<T>) {
        /* The largest int64 is not a double. */
        const double most = std::min<double>(std::numeric_limits<T>::max(), 0x1p62);
        const double whole = std::isnan(value) ? 0 : std::nearbyint(value);
        return static_cast<T>(std::clamp<double>(whole, std::numeric_limits<T>::min(), most));
    } else {
        return value;
    }
}

} // namespace

const char *nameOf(DataType type)
{
    static constexpr std::array kNames = {"unsupported", "float32", "float16", "float64",
                                          "uint8",       "int8",    "int16",   "int32",
                                          "int64",       "uint16",  "bool"};
    return kNames.at(static_cast<size_t>(type));
}

size_t sizeOf(DataType type)
{
    return visitType(type, []<typename T>(const T *) { return sizeof(T); });
}

bool isInteger(DataType type)
{
    return visitType(type, []<typename T>(const T *) { return std::is_integral_v<T>; });
}

Half Half::of(float value)
{
    constexpr float kLargest = 65504;
    /* The inverse of the multiplication below. Adding half a step rounds. */
    const auto scaled = std::bit_cast<uint32_t>(std::min(std::abs(value), kLargest) * 0x1p-112F);
    const uint32_t magnitude = std::isnan(value) ? 0x7e00U : (scaled + 0x1000U) >> 13;
    return {static_cast<uint16_t>(magnitude | (std::signbit(value) ? 0x8000U : 0))};
}

Half::operator float() const
{
    constexpr uint32_t kHalfExponent = 0x7c00;
    constexpr uint32_t kFloatExponent = 0x7f800000;
    const uint32_t magnitude = (bits & 0x7fffU) << 13;

    /* Multiplying corrects the exponent's bias, for subnormal numbers too. */
    const float value = (bits & kHalfExponent) == kHalfExponent
                            ? std::bit_cast<float>(magnitude | kFloatExponent)
                            : std::bit_cast<float>(magnitude) * 0x1p112F;
    return bits & 0x8000U ? -value : value;
}

void TensorInfo::quantize(size_t axis, std::vector<Quantization> each)
{
    /* Converters leave the parameters on some float tensors, where they mean nothing. */
    const auto usable = [](Quantization one) { return std::isnormal(one.scale) && one.scale > 0; };
    if (each.empty() || !isInteger(type) || !std::all_of(each.begin(), each.end(), usable))
        return;
    if (each.size() == 1) {
        quantization = each[0];
        channels = {};
    } else if (axis < shape.size() && (shape[axis] < 0 || shape[axis] == std::ssize(each))) {
        quantization = {};
        channels = {axis, std::move(each)};
    }
}

size_t TensorInfo::elements() const
{
    size_t count = 1;
    for (const int64_t dimension : shape)
        count *= static_cast<size_t>(dimension);
    return count;
}

std::string describe(const Shape &shape)
{
    std::vector<std::string> dimensions;
    dimensions.reserve(shape.size());
    for (const int64_t dimension : shape)
        dimensions.push_back(dimension < 0 ? "?" : std::to_string(dimension));
    return shape.empty() ? "scalar" : join(dimensions, "x");
}

std::string TensorInfo::describe() const
{
    return fmt::format("'{}' {} {}", name, nameOf(type), nnpipe::describe(shape));
}

std::vector<float> Tensor::reals() const
{
    std::vector<float> values(info.elements());
    copyReals(values.data());
    return values;
}

void Tensor::copyReals(float *destination) const
{
    visit([&](const auto *data) {
        forEachElement(info, [&](size_t index, Quantization quantization) {
            destination[index] = quantization.toReal(static_cast<float>(data[index]));
        });
    });
}

Tensor Tensor::of(TensorInfo info, const std::vector<float> &reals)
{
    auto memory = std::make_shared<TensorMemory>(info.bytes());
    visitType(info.type, [&]<typename T>(const T *) {
        T *data = reinterpret_cast<T *>(memory->data());
        forEachElement(info, [&](size_t index, Quantization quantization) {
            data[index] = storedAs<T>(quantization.toStored(reals.at(index)));
        });
    });
    return {std::move(info), std::move(memory)};
}

float Tensor::real(size_t index) const
{
    return info.quantization.toReal(
        visit([&](const auto *data) { return static_cast<float>(data[index]); }));
}

std::string describe(const Tensors &tensors)
{
    std::vector<std::string> parts;
    parts.reserve(tensors.size());
    for (const Tensor &tensor : tensors)
        parts.push_back(tensor.info.describe());
    return join(parts);
}

} // namespace nnpipe
