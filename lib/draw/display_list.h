#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "core/results.h"
#include "draw/alpha_mask.h"
#include "draw/palette.h"

namespace nnpipe {

/* Positions and lengths are in the pixels of the image that is drawn on. */
namespace shape {

struct Rectangle {
    Rect rect;
    Color color;
    uint8_t alpha = 255;
};

/* It is smooth and has round ends. */
struct Line {
    Point from;
    Point to;
    float width = 0;
    Color color;
};

struct Disc {
    Point centre;
    float radius = 0;
    Color color;
};

/* One line of text, whose top left corner is at x, y. The layout shapes it to learn its size. */
struct Text {
    std::shared_ptr<const AlphaMask> glyphs;
    int x = 0;
    int y = 0;
    Color color;
};

/* Tints each class but the background. `toImage` starts from the map's frame. */
struct Mask {
    std::shared_ptr<const ClassMap> map;
    Transform toImage;
    float opacity = 1;
    /* In place of the classes' own. */
    std::optional<Color> color;
};

/* The same with a colour for each value. */
struct HeatMap {
    std::shared_ptr<const DepthMap> map;
    Transform toImage;
    float opacity = 1;
};

} // namespace shape

using DisplayItem = std::variant<shape::Rectangle, shape::Line, shape::Disc, shape::Text,
                                 shape::Mask, shape::HeatMap>;

/* What is to be drawn on one frame. Later shapes lie over earlier ones. */
using DisplayList = std::vector<DisplayItem>;

/* Rectangles inside `bounds` that together hold every pixel that the shapes can touch. */
std::vector<Rect> extentsOf(const DisplayList &shapes, const Rect &bounds);

/* `image` is the size of the image that they lie in before. Masks and heat maps stay as they are.
 */
void turnShapes(std::span<DisplayItem> shapes, const Orientation &orientation, Size image);

} // namespace nnpipe
