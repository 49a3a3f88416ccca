#include "model/input_quantization.h"

namespace nnpipe {

std::pair<float, float> storedRange(const InputSpec &spec, size_t channel)
{
    const auto stored = [&](float pixel) {
        return spec.quantization[channel].toStored((pixel - spec.mean[channel]) *
                                                   spec.scale[channel]);
    };
    return {stored(0), stored(255)};
}

Quantization plainPixels(const TensorInfo &input)
{
    if (input.type == DataType::Int16 && input.isQuantized())
        return {1 / 257.0F, -32768};
    return {1, input.type == DataType::Int8 ? -128 : 0};
}

bool usesPartOfItsRange(const TensorInfo &input, const InputSpec &usual)
{
    const Quantization plain = plainPixels(input);
    bool inside = input.isQuantized();
    bool differs = false;
    for (int channel = 0; channel < usual.channels(); channel++) {
        const auto [black, white] = storedRange(usual, channel);
        const float low = plain.toReal(black);
        const float high = plain.toReal(white);
        inside =
            inside && low > -8 && high < 263 && high - low > (sizeOf(input.type) == 1 ? 60 : 1);
        differs = differs || low > 2 || high < 253;
    }
    return inside && differs;
}

bool asksForPlainPixels(const PreprocessSettings &own, const InputSpec &spec)
{
    const float highest = spec.type == DataType::Int8 ? 127 : 255;
    return *own.mean == PerChannel() && own.scale.valueOr({1, 1, 1}) == PerChannel{1, 1, 1} &&
           sizeOf(spec.type) == 1 && storedRange(spec, 0).second > 1.25F * highest;
}

} // namespace nnpipe
