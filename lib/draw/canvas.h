#pragma once

#include <vector>

#include "draw/alpha_mask.h"
#include "draw/palette.h"
#include "draw/plane.h"

namespace nnpipe {

/* Paints on an image in the image's own format. Nothing outside the bounds is touched. */
class Canvas
{
public:
    Canvas(const Image &image, const Rect &bounds, const blend::Kernels &kernels = blend::best());

    const std::vector<Plane> &planes() const { return planes_; }
    const Rect &bounds() const { return bounds_; }
    const blend::Kernels &kernels() const { return kernels_; }
    Samples samplesOf(Color color) const;

    void fill(const Rect &rect, Color color, uint8_t alpha = 255);
    /* Paints through an alpha mask whose top left corner is at x, y. */
    void blit(const AlphaMask &alphaMask, int x, int y, Color color);
    /* A smooth line with round ends. */
    void line(Point from, Point to, float width, Color color);

private:
    std::vector<Plane> planes_;
    Rect bounds_;
    blend::Kernels kernels_;
    bool rgb_;
    ColorMatrix toYuv_;
};

} // namespace nnpipe
