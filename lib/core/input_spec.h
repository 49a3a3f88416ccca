#pragma once

#include "core/input_mapping.h"
#include "core/setting.h"
#include "core/tensor_spec.h"

namespace nnpipe {

/* The enumerators are in the order of their spellings in the key table. */
enum class Resize { Stretch, Letterbox, Crop, Line };
enum class Align { TopLeft, Center };
enum class ColorOrder { Rgb, Bgr, Gray };
enum class Interpolation { Linear, LinearAntialias, CubicAntialias, Area, Nearest };
/* Where a cut from the middle begins if an odd number of pixels is left over. */
enum class CropRounding { Up, Down, Even };

/* Everything that decides how a picture becomes a model's input, with nothing left open. */
struct InputSpec {
    Size size;
    Resize resize = Resize::Stretch;
    Align align = Align::Center;
    int pad = 0;
    ColorOrder color = ColorOrder::Rgb;
    Layout layout = Layout::Nchw;
    /* The real value is (pixel - mean) * scale, which is then quantised. */
    PerChannel mean = {0, 0, 0};
    PerChannel scale = {1, 1, 1};
    DataType type = DataType::Float32;
    /* For each channel. */
    std::array<Quantization, 3> quantization;
    std::optional<PerChannel> padColor;
    std::optional<Size> resizeTo;
    CropRounding cropRounding = CropRounding::Up;
    Interpolation interpolation = Interpolation::Linear;

    int channels() const { return color == ColorOrder::Gray ? 1 : 3; }
    /* Of red, green or blue. */
    float padOf(size_t primary) const
    {
        return padColor ? padColor->at(primary) : static_cast<float>(pad);
    }
    /* What is stored in a channel of the tensor is pixel * gain + bias. */
    float gainOf(size_t channel) const { return scale[channel] / quantization[channel].scale; }
    float biasOf(size_t channel) const
    {
        return quantization[channel].toStored(-mean[channel] * scale[channel]);
    }
    size_t bytes() const { return sizeOf(type) * size.width * size.height * channels(); }
};

} // namespace nnpipe
