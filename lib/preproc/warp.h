#pragma once

#include "core/picture.h"

namespace nnpipe {

/* A part of a frame that may be turned, or seen at an angle. */
struct Warp {
    enum class Style {
        /* Bicubic, and the frame's edge is repeated, as PaddleOCR cuts out a line. */
        Text,
        /* Bilinear, and black beyond the frame, as ArcFace aligns a face. */
        Face,
    };

    /* Where the corners of the result lie in the frame, clockwise from its top left one. */
    std::array<Point, 4> corners;
    Size size;
    Style style = Style::Text;

    /* The pixels of a frame of this size that it reads. */
    Rect boundsIn(Size frame) const;
};

/* A part of an image of any format, scaled to `size`. */
Picture rgbOf(const Image &image, const Rect &part, Size size);

/* `frame` is where the frame lies in the image. The warp's bounds in it are not empty. */
Picture warped(const Image &image, const Rect &frame, const Warp &warp);

} // namespace nnpipe
