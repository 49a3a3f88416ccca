#pragma once

#include <cstdint>
#include <string>

namespace nnpipe::backend::opencv {

enum class Format : uint8_t { Onnx, TensorFlow, Caffe, Darknet };

struct ModelFiles {
    Format format;
    std::string weights;
    /* The layers as text. ONNX has none, and a frozen graph need not. */
    std::string config;

    /* `model` may be either file of a pair, and `other` is the second, or null to look for it. */
    static ModelFiles find(const std::string &model, const char *other);
};

} // namespace nnpipe::backend::opencv
