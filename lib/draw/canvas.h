#pragma once

#include <array>
#include <vector>

#include "core/image.h"
#include "draw/palette.h"

namespace nnpipe {

/* How much of each pixel a shape covers, from 0 to 255, row by row. */
struct Stencil {
    Size size;
    std::vector<uint8_t> coverage;
};

/* Moves a sample towards `value` by alpha / 255. */
inline uint8_t blend(uint8_t sample, uint8_t value, uint8_t alpha)
{
    const auto sum = static_cast<uint16_t>(sample * (255 - alpha) + value * alpha + 128);
    return static_cast<uint8_t>(static_cast<uint16_t>(sum + (sum >> 8)) >> 8);
}

/* Blends `count` samples that lie `step` bytes apart. */
void blendRun(uint8_t *samples, int step, int count, uint8_t value, uint8_t alpha);

/* Paints on an image in the image's own format. Nothing outside the bounds is touched. */
class Canvas
{
public:
    /* A colour's value for each of the image's components. */
    using Samples = std::array<uint8_t, 4>;

    Canvas(const Image &image, const Rect &bounds);

    const Image &image() const { return image_; }
    const Rect &bounds() const { return bounds_; }
    Samples samplesOf(Color color) const;

    void fill(const Rect &rect, Color color, uint8_t alpha = 255);
    /* Paints through a stencil whose top left corner is at x, y. */
    void stamp(const Stencil &stencil, int x, int y, Color color);
    /* A smooth line with round ends. */
    void line(Point from, Point to, float width, Color color);

private:
    Image image_;
    Rect bounds_;
    ColorMatrix toYuv_;
};

} // namespace nnpipe
