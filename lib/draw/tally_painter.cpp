#include "draw/tally_painter.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

namespace nnpipe {

namespace {

Color colorOfTally(const Tally &tally)
{
    constexpr Color kOccupied = {255, 196, 0};
    constexpr Color kLine = {255, 120, 220};
    return tally.boundary->isLine() ? kLine : tally.occupancy > 0 ? kOccupied : kWhite;
}

std::string countsOf(const Tally &tally)
{
    const auto &[first, second] = tally.passes;
    const Boundary &boundary = *tally.boundary;
    if (boundary.isLine())
        return fmt::format("{} {}, {} {}", boundary.directions[0], first, boundary.directions[1],
                           second);
    return fmt::format("{} now, {} in all", tally.occupancy, first);
}

} // namespace

void TallyPainter::drawOutline(const Tally &tally)
{
    const std::vector<Point> &points = tally.points;
    const size_t edges = tally.boundary->isLine() ? 1 : points.size();
    const auto width = static_cast<float>(style_.line);
    /* A dark rim keeps it visible on a white wall. */
    for (const auto &[color, extra] :
         {std::pair(kInk, 2.0F), std::pair(colorOfTally(tally), 0.0F)}) {
        for (size_t i = 0; i < edges; i++)
            canvas_.line(toCanvas_.apply(points[i]),
                         toCanvas_.apply(points[(i + 1) % points.size()]), width + extra, color);
    }
    if (tally.boundary->isLine())
        drawArrow(toCanvas_.apply(points[0]), toCanvas_.apply(points[1]), colorOfTally(tally));
}

/* It points in the first of the line's directions. */
void TallyPainter::drawArrow(Point start, Point end, Color color)
{
    const float scale =
        static_cast<float>(style_.text) / std::hypot(end.x - start.x, end.y - start.y);
    const Point along = {(end.x - start.x) * scale, (end.y - start.y) * scale};
    const auto at = [&](float ahead, float aside) -> Point {
        return {(start.x + end.x) / 2 - along.y * ahead + along.x * aside,
                (start.y + end.y) / 2 + along.x * ahead + along.y * aside};
    };
    for (const Point from : {at(0, 0), at(1, -0.5F), at(1, 0.5F)})
        canvas_.line(from, at(1.6F, 0), static_cast<float>(style_.line), color);
}

Rect TallyPainter::drawPlate(const Tally &tally, const std::vector<Rect> &taken)
{
    const Rect &bounds = canvas_.bounds();
    const int room = bounds.width - 3 * style_.gap;
    const auto counts = text_.get(countsOf(tally), style_.text, room);
    const auto name = text_.get(tally.boundary->name, style_.text, room - counts->size.width);
    const Size size = {evenUp(name->size.width + counts->size.width + 4 * style_.gap),
                       evenUp(std::max(name->size.height, counts->size.height) + style_.line)};

    const Point corner = toCanvas_.apply(std::ranges::min(
        tally.points, {}, [](const Point &point) { return point.y + point.x / 8; }));
    Rect plate = keptInside(
        {nearestEven(corner.x), nearestEven(corner.y) - size.height, size.width, size.height},
        bounds);
    const auto overlaps = [&](const Rect &other) { return !other.intersected(plate).empty(); };
    while (std::ranges::any_of(taken, overlaps) && plate.bottom() + size.height <= bounds.bottom())
        plate.y += size.height;

    const Color color = colorOfTally(tally);
    const int named = evenUp(name->size.width + 2 * style_.gap);
    canvas_.fill(plate, kInk);
    canvas_.fill({plate.x, plate.y, named, plate.height}, color);
    canvas_.stamp(*name, plate.x + style_.gap, plate.y + (size.height - name->size.height) / 2,
                  textColorOn(color));
    canvas_.stamp(*counts, plate.x + named + style_.gap,
                  plate.y + (size.height - counts->size.height) / 2, kWhite);
    return plate;
}

} // namespace nnpipe
