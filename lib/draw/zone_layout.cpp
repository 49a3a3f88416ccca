#include "draw/zone_layout.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

namespace nnpipe {

namespace {

Color colorOfCounts(const ZoneCounts &counts)
{
    constexpr Color kOccupied = {255, 196, 0};
    constexpr Color kLine = {255, 120, 220};
    return counts.spec->isLine() ? kLine : counts.occupancy > 0 ? kOccupied : kWhite;
}

std::string countsOf(const ZoneCounts &counts)
{
    const auto &[first, second] = counts.inOut;
    const ZoneSpec &spec = *counts.spec;
    if (spec.isLine())
        return fmt::format("{} {}, {} {}", spec.directions[0], first, spec.directions[1], second);
    return fmt::format("{} now, {} in all", counts.occupancy, first);
}

} // namespace

void ZoneLayout::addOutline(const ZoneCounts &counts)
{
    const std::vector<Point> &points = counts.points;
    const size_t edges = counts.spec->isLine() ? 1 : points.size();
    const auto width = static_cast<float>(style_.line);
    /* A dark rim keeps it visible on a white wall. */
    for (const auto &[color, extra] :
         {std::pair(kInk, 2.0F), std::pair(colorOfCounts(counts), 0.0F)}) {
        for (size_t i = 0; i < edges; i++)
            shapes_.emplace_back(shape::Line{toImage_.apply(points[i]),
                                             toImage_.apply(points[(i + 1) % points.size()]),
                                             width + extra, color});
    }
    if (counts.spec->isLine())
        addArrow(toImage_.apply(points[0]), toImage_.apply(points[1]), colorOfCounts(counts));
}

/* It points in the first of the line's directions. */
void ZoneLayout::addArrow(Point start, Point end, Color color)
{
    const float scale =
        static_cast<float>(style_.text) / std::hypot(end.x - start.x, end.y - start.y);
    const Point along = {(end.x - start.x) * scale, (end.y - start.y) * scale};
    const auto at = [&](float ahead, float aside) -> Point {
        return {(start.x + end.x) / 2 - along.y * ahead + along.x * aside,
                (start.y + end.y) / 2 + along.x * ahead + along.y * aside};
    };
    for (const Point from : {at(0, 0), at(1, -0.5F), at(1, 0.5F)})
        shapes_.emplace_back(
            shape::Line{from, at(1.6F, 0), static_cast<float>(style_.line), color});
}

Rect ZoneLayout::addPlate(const ZoneCounts &counts, const std::vector<Rect> &taken)
{
    const int room = bounds_.width - 3 * style_.gap;
    const auto countsText = text_.get(countsOf(counts), style_.text, room);
    const auto name = text_.get(counts.spec->name, style_.text, room - countsText->size.width);
    const Size size = {evenUp(name->size.width + countsText->size.width + 4 * style_.gap),
                       evenUp(std::max(name->size.height, countsText->size.height) + style_.line)};

    const Point corner = toImage_.apply(std::ranges::min(
        counts.points, {}, [](const Point &point) { return point.y + point.x / 8; }));
    Rect plate = keptInside(
        {nearestEven(corner.x), nearestEven(corner.y) - size.height, size.width, size.height},
        bounds_);
    const auto overlaps = [&](const Rect &other) { return !other.intersected(plate).empty(); };
    while (std::ranges::any_of(taken, overlaps) && plate.bottom() + size.height <= bounds_.bottom())
        plate.y += size.height;

    const Color color = colorOfCounts(counts);
    const int named = evenUp(name->size.width + 2 * style_.gap);
    shapes_.emplace_back(shape::Rectangle{plate, kInk});
    shapes_.emplace_back(shape::Rectangle{{plate.x, plate.y, named, plate.height}, color});
    shapes_.emplace_back(shape::Text{name, plate.x + style_.gap,
                                     plate.y + (size.height - name->size.height) / 2,
                                     textColorOn(color)});
    shapes_.emplace_back(shape::Text{countsText, plate.x + named + style_.gap,
                                     plate.y + (size.height - countsText->size.height) / 2,
                                     kWhite});
    return plate;
}

} // namespace nnpipe
