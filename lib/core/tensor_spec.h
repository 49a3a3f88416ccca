#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/tensor.h"

namespace nnpipe {

enum class Layout { Nchw, Nhwc };

/* What a description says of an input or output, where the model's file may not. */
struct TensorSpec {
    /* As it was written. */
    std::string text;
    std::optional<Layout> layout;
    DataType type = DataType::Float32;
    Shape shape;
    std::optional<Quantization> quantization;
    ChannelQuantization channels;

    bool operator==(const TensorSpec &) const = default;
};

/* An input beside the picture, which is the same for every frame. */
struct ExtraInput {
    /* constant + perWidth * width + perHeight * height, with the size of the picture's tensor. */
    struct Value {
        double constant = 0;
        double perWidth = 0;
        double perHeight = 0;

        bool operator==(const Value &) const = default;
    };

    TensorSpec spec;
    /* One for each element, or one for all. */
    std::vector<Value> values;

    bool operator==(const ExtraInput &) const = default;
};

/* One step that rearranges a model's outputs. */
struct OutputStep {
    enum class Kind { Reshape, Transpose, Order, Split, Merge, Rows, Pick };

    /* As the last column to pick, it stands for all after the highest one before it. */
    static constexpr int64_t kTheRest = -1;

    std::string text;
    Kind kind = Kind::Reshape;
    /* For reshape, transpose and split. Absent for all outputs. */
    std::optional<size_t> output;
    /* For split and merge, the first is the axis. */
    std::vector<int64_t> numbers;

    bool operator==(const OutputStep &) const = default;
};

} // namespace nnpipe
