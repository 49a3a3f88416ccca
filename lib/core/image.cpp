#include "core/image.h"

#include <algorithm>
#include <cmath>

namespace nnpipe {

namespace {

struct Range {
    double black;
    double lumaSpan;
    double chromaSpan;
};

constexpr double kNeutralChroma = 128;

Range rangeOf(const Colorimetry &colorimetry)
{
    return colorimetry.fullRange ? Range{0, 1, 1} : Range{16, 219.0 / 255, 224.0 / 255};
}

std::array<float, 3> floats(double a, double b, double c)
{
    return {static_cast<float>(a), static_cast<float>(b), static_cast<float>(c)};
}

} // namespace

ColorMatrix ColorMatrix::yuvToRgb(const Colorimetry &colorimetry)
{
    const Range range = rangeOf(colorimetry);
    const double kg = 1 - colorimetry.kr - colorimetry.kb;
    const double y = 1 / range.lumaSpan;
    const double redV = 2 * (1 - colorimetry.kr) / range.chromaSpan;
    const double blueU = 2 * (1 - colorimetry.kb) / range.chromaSpan;
    const double greenU = -blueU * colorimetry.kb / kg;
    const double greenV = -redV * colorimetry.kr / kg;
    const double black = -y * range.black;
    return {{floats(y, 0, redV), floats(y, greenU, greenV), floats(y, blueU, 0)},
            floats(black - kNeutralChroma * redV, black - kNeutralChroma * (greenU + greenV),
                   black - kNeutralChroma * blueU)};
}

ColorMatrix ColorMatrix::grayToRgb(const Colorimetry &colorimetry)
{
    const Range range = rangeOf(colorimetry);
    const std::array<float, 3> gain = floats(1 / range.lumaSpan, 0, 0);
    const double black = -range.black / range.lumaSpan;
    return {{gain, gain, gain}, floats(black, black, black)};
}

ColorMatrix ColorMatrix::rgbToYuv(const Colorimetry &colorimetry)
{
    const Range range = rangeOf(colorimetry);
    const double kr = colorimetry.kr;
    const double kb = colorimetry.kb;
    const double kg = 1 - kr - kb;
    const double y = range.lumaSpan;
    const double u = range.chromaSpan / (2 * (1 - kb));
    const double v = range.chromaSpan / (2 * (1 - kr));
    return {{floats(y * kr, y * kg, y * kb), floats(-u * kr, -u * kg, u * (1 - kb)),
             floats(v * (1 - kr), -v * kg, -v * kb)},
            floats(range.black, kNeutralChroma, kNeutralChroma)};
}

Rect Component::samplesOf(const Rect &pixels) const
{
    if (pixels.empty())
        return {};
    const int left = pixels.x >> shiftX;
    const int top = pixels.y >> shiftY;
    return {left, top, ((pixels.right() - 1) >> shiftX) - left + 1,
            ((pixels.bottom() - 1) >> shiftY) - top + 1};
}

void convertToOwnRange(const Image &image, const Rect &part)
{
    const bool toFull = image.colorimetry.fullRange;
    for (int i = 0; i < image.colorComponents(); i++) {
        const double span = (i == 0 ? 219 : 224) / 255.0;
        const int fullZero = i == 0 ? 0 : 128;
        const int limitedZero = i == 0 ? 16 : 128;
        std::array<uint8_t, 256> table = {};
        for (int value = 0; value < 256; value++) {
            const double mapped = toFull ? (value - limitedZero) / span + fullZero
                                         : (value - fullZero) * span + limitedZero;
            table[value] = static_cast<uint8_t>(std::clamp(std::lround(mapped), 0L, 255L));
        }

        const Component component = image.components[i];
        const Rect samples = component.samplesOf(part);
        for (int y = samples.y; y < samples.bottom(); y++) {
            for (int x = samples.x; x < samples.right(); x++)
                *component.at(x, y) = table[*component.at(x, y)];
        }
    }
}

} // namespace nnpipe
