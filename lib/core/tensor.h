#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/tensor_memory.h"

namespace nnpipe {

/* The values are those of the backend table. */
enum class DataType {
    Unsupported,
    Float32,
    Float16,
    Float64,
    UInt8,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt16,
    Bool
};

const char *nameOf(DataType type);
size_t sizeOf(DataType type);
bool isInteger(DataType type);

/* An IEEE 754 half-precision number. */
struct Half {
    uint16_t bits;

    static Half of(float value);
    explicit operator float() const;
};

/* Calls `visitor` with a null pointer to the C++ type that stores `type`. */
template <typename Visitor>
decltype(auto) visitType(DataType type, Visitor &&visitor)
{
    switch (type) {
    case DataType::Float32:
        return visitor(static_cast<const float *>(nullptr));
    case DataType::Float16:
        return visitor(static_cast<const Half *>(nullptr));
    case DataType::Float64:
        return visitor(static_cast<const double *>(nullptr));
    case DataType::Int8:
        return visitor(static_cast<const int8_t *>(nullptr));
    case DataType::Int16:
        return visitor(static_cast<const int16_t *>(nullptr));
    case DataType::Int32:
        return visitor(static_cast<const int32_t *>(nullptr));
    case DataType::Int64:
        return visitor(static_cast<const int64_t *>(nullptr));
    case DataType::UInt16:
        return visitor(static_cast<const uint16_t *>(nullptr));
    case DataType::UInt8:
    case DataType::Bool:
    case DataType::Unsupported:
        break;
    }
    return visitor(static_cast<const uint8_t *>(nullptr));
}

/* real = (stored - zeroPoint) * scale. The scale is positive, so order is kept. */
struct Quantization {
    float scale = 1;
    int32_t zeroPoint = 0;

    float toReal(float stored) const { return (stored - static_cast<float>(zeroPoint)) * scale; }
    float toStored(float real) const { return real / scale + static_cast<float>(zeroPoint); }
    bool isIdentity() const { return *this == Quantization(); }

    bool operator==(const Quantization &) const = default;
};

/* A quantisation for each index of one axis. It is empty if there is no such thing. */
struct ChannelQuantization {
    size_t axis = 0;
    std::vector<Quantization> each;

    bool operator==(const ChannelQuantization &) const = default;
};

/* Outermost dimension first. -1 is a dimension that the model leaves open. */
using Shape = std::vector<int64_t>;

/* As in "1x3x?x?". */
std::string describe(const Shape &shape);

struct TensorInfo {
    std::string name;
    DataType type = DataType::Float32;
    Shape shape;
    Quantization quantization;
    /* Decoders never see this: Model makes floats of such outputs. */
    ChannelQuantization channels;

    /* Takes one quantisation or one for each index of the axis, if they can be this tensor's. */
    void quantize(size_t axis, std::vector<Quantization> each);
    bool isQuantized() const { return !quantization.isIdentity() || !channels.each.empty(); }

    /* These need a shape with no open dimension. */
    size_t elements() const;
    size_t bytes() const { return elements() * sizeOf(type); }

    /* As in "'output' float32 1x3549x85". */
    std::string describe() const;

    bool operator==(const TensorInfo &) const = default;
};

struct Tensor {
    TensorInfo info;
    std::shared_ptr<TensorMemory> memory;

    /* Calls `visitor` with a typed pointer to the elements. */
    template <typename Visitor>
    decltype(auto) visit(Visitor &&visitor) const
    {
        return visitType(info.type, [&]<typename T>(const T *) -> decltype(auto) {
            return visitor(reinterpret_cast<const T *>(memory->data()));
        });
    }

    /* One element, dequantised. Loops over a whole tensor use visit(). */
    float real(size_t index) const;

    /* Every element, dequantised. Only these two honour a scale for each channel. */
    std::vector<float> reals() const;
    void copyReals(float *destination) const;

    /* Quantises a value for each element into new memory. */
    static Tensor of(TensorInfo info, const std::vector<float> &reals);
};

using Tensors = std::vector<Tensor>;

std::string describe(const Tensors &tensors);

} // namespace nnpipe
