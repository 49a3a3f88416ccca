#include "draw/palette.h"

#include <array>
#include <cmath>
#include <cstddef>

namespace nnpipe {

namespace {

/* Saturated enough to stand out from video, and in an order that keeps neighbours far apart. */
constexpr std::array<uint32_t, 23> kColors = {
    0x00c2ff, 0xff4f5e, 0xffc21a, 0x2fd67b, 0x9a5cff, 0xff8226, 0xff5cc8, 0x14dccb,
    0xb4e62e, 0x2f62f5, 0xd9264a, 0xffe873, 0x0e8a5a, 0xc9a3ff, 0xb8581b, 0x6a2fd6,
    0x0b7f99, 0x8cf5b4, 0xff9fb0, 0xffb37a, 0xb51fa3, 0x8fd0ff, 0x7a8f14};

/* Relative luminance, with a plain gamma in place of sRGB's curve. */
double luminanceOf(Color color)
{
    const auto linear = [](uint8_t value) { return std::pow(value / 255.0, 2.2); };
    return 0.2126 * linear(color.red) + 0.7152 * linear(color.green) + 0.0722 * linear(color.blue);
}

} // namespace

Color colorOfClass(int classId)
{
    const uint32_t rgb = kColors[static_cast<size_t>(classId) % kColors.size()];
    return {static_cast<uint8_t>(rgb >> 16), static_cast<uint8_t>(rgb >> 8),
            static_cast<uint8_t>(rgb)};
}

Color colorOfLevel(float level)
{
    constexpr std::array<Color, 5> kStops = {
        {{10, 8, 60}, {100, 20, 160}, {215, 55, 95}, {252, 150, 30}, {255, 250, 170}}};
    const float at = level * (kStops.size() - 1);
    const size_t stop = std::min(static_cast<size_t>(at), kStops.size() - 2);
    const auto mixed = [&](uint8_t Color::*channel) {
        return static_cast<uint8_t>(std::lround(std::lerp(
            kStops[stop].*channel, kStops[stop + 1].*channel, at - static_cast<float>(stop))));
    };
    return {mixed(&Color::red), mixed(&Color::green), mixed(&Color::blue)};
}

Color textColorOn(Color background)
{
    /* At this luminance, white and ink have the same contrast ratio. */
    return luminanceOf(background) > 0.19 ? kInk : kWhite;
}

} // namespace nnpipe
