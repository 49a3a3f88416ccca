#pragma once

#include <random>

#include "core/input_spec.h"

namespace nnpipe::test {

class Dice
{
public:
    explicit Dice(unsigned seed) : engine_(seed) {}

    int between(int least, int most)
    {
        return least + static_cast<int>(engine_() % (most - least + 1));
    }

    template <typename T>
    T oneOf(std::initializer_list<T> choices)
    {
        return choices.begin()[between(0, static_cast<int>(choices.size()) - 1)];
    }

    /* Rows shorter than a vector matter as much as long ones. */
    Size size() { return {between(1, oneOf({9, 40, 200, 700})), between(1, oneOf({4, 40}))}; }

private:
    std::mt19937 engine_;
};

inline InputSpec randomSpec(Dice &dice)
{
    InputSpec spec;
    spec.size = dice.size();
    spec.resize = dice.oneOf({Resize::Stretch, Resize::Letterbox, Resize::Crop});
    spec.align = dice.oneOf({Align::TopLeft, Align::Center});
    spec.pad = dice.oneOf({0, 114, 255});
    spec.color = dice.oneOf({ColorOrder::Rgb, ColorOrder::Bgr, ColorOrder::Gray});
    spec.layout = dice.oneOf({Layout::Nchw, Layout::Nhwc});
    spec.type = dice.oneOf({DataType::Float32, DataType::Float16, DataType::UInt8, DataType::Int8,
                            DataType::Int16, DataType::Int32});
    if (isInteger(spec.type)) {
        spec.mean.fill(128);
        spec.scale.fill(1 / 128.0F);
        spec.quantization.fill({1 / 128.0F, spec.type == DataType::UInt8 ? 128 : 0});
    } else if (dice.between(0, 1)) {
        spec.mean = {123.675F, 116.28F, 103.53F};
        spec.scale = {1 / 58.395F, 1 / 57.12F, 1 / 50.0F};
    }
    return spec;
}

/* Often all of the image. */
inline Rect randomRegion(Dice &dice, Size size)
{
    Rect region = Rect::of(size);
    if (dice.between(0, 2) == 0) {
        region.x = dice.between(0, size.width - 1);
        region.y = dice.between(0, size.height - 1);
        region.width = dice.between(1, size.width - region.x);
        region.height = dice.between(1, size.height - region.y);
    }
    return region;
}

} // namespace nnpipe::test
