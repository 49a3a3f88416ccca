#include "draw/display_list.h"

#include <cmath>

namespace nnpipe {

namespace {

Box extentOf(const DisplayItem &item, const Rect &bounds)
{
    if (const auto *rectangle = std::get_if<shape::Rectangle>(&item))
        return Box::of(rectangle->rect);
    if (const auto *line = std::get_if<shape::Line>(&item))
        return Box::around(std::array{line->from, line->to}).grown(line->width / 2 + 2);
    if (const auto *disc = std::get_if<shape::Disc>(&item))
        return Box::around(std::array{disc->centre}).grown(disc->radius + 3);
    if (const auto *text = std::get_if<shape::Text>(&item))
        return Box::of(Rect::of(text->glyphs->size).shifted(text->x, text->y));
    return Box::of(bounds);
}

} // namespace

std::vector<Rect> extentsOf(const DisplayList &shapes, const Rect &bounds)
{
    std::vector<Rect> extents;
    for (const DisplayItem &item : shapes) {
        const Box box = extentOf(item, bounds).intersected(Box::of(bounds));
        if (box.empty())
            continue;
        const int x = static_cast<int>(box.x1);
        const int y = static_cast<int>(box.y1);
        extents.push_back({x, y, static_cast<int>(std::ceil(box.x2)) - x,
                           static_cast<int>(std::ceil(box.y2)) - y});
    }
    return extents;
}

void turnShapes(std::span<DisplayItem> shapes, const Orientation &orientation, Size image)
{
    for (DisplayItem &item : shapes) {
        if (auto *rectangle = std::get_if<shape::Rectangle>(&item)) {
            rectangle->rect = orientation.apply(rectangle->rect, image);
        } else if (auto *line = std::get_if<shape::Line>(&item)) {
            line->from = orientation.apply(line->from, image);
            line->to = orientation.apply(line->to, image);
        } else if (auto *disc = std::get_if<shape::Disc>(&item)) {
            disc->centre = orientation.apply(disc->centre, image);
        } else if (auto *text = std::get_if<shape::Text>(&item)) {
            const Size size = text->glyphs->size;
            const Rect place =
                orientation.apply(Rect{text->x, text->y, size.width, size.height}, image);
            *text = {std::make_shared<const AlphaMask>(
                         AlphaMask{place.size(), orientation.apply(text->glyphs->coverage, size)}),
                     place.x, place.y, text->color};
        }
    }
}

} // namespace nnpipe
