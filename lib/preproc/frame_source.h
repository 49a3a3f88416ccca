#pragma once

#include <optional>
#include <span>

#include "core/image.h"
#include "core/input_spec.h"
#include "core/tensor_memory.h"

namespace nnpipe {

/* The frame that inputs are made of, wherever its pixels are. Places are in its stored image. */
class FrameSource
{
public:
    virtual ~FrameSource() = default;

    /* For the CPU. Only the rows of these parts, and of those asked for before, may be read. */
    virtual Image image(std::span<const Rect> parts) = 0;
    /* Does what Preprocessor::run() does, but on a GPU. Nothing if that is left to the CPU. */
    virtual std::optional<InputMapping> preprocessOnDevice(const InputSpec &, const Rect &,
                                                           TensorMemory &, const DisplayGeometry &)
    {
        return std::nullopt;
    }
};

class ImageSource final : public FrameSource
{
public:
    explicit ImageSource(const Image &image) : image_(image) {}

    Image image(std::span<const Rect>) override { return image_; }

private:
    Image image_;
};

} // namespace nnpipe
