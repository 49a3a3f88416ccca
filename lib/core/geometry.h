#pragma once

#include <algorithm>
#include <span>

namespace nnpipe {

struct Size {
    int width = 0;
    int height = 0;

    bool operator==(const Size &) const = default;
};

/* Whole pixels. */
struct Rect {
    int x = 0;
    int y = 0;
    int width = 0;
    int height = 0;

    static Rect of(Size size) { return {0, 0, size.width, size.height}; }

    int right() const { return x + width; }
    int bottom() const { return y + height; }
    Size size() const { return {width, height}; }
    bool empty() const { return width <= 0 || height <= 0; }
    Rect shifted(int across, int down) const { return {x + across, y + down, width, height}; }
    Rect intersected(const Rect &other) const
    {
        const int left = std::max(x, other.x);
        const int top = std::max(y, other.y);
        return {left, top, std::max(0, std::min(right(), other.right()) - left),
                std::max(0, std::min(bottom(), other.bottom()) - top)};
    }

    bool operator==(const Rect &) const = default;
};

/* A rectangle that a user gave, and the size of the frame that its pixels refer to. */
struct DrawnArea {
    Rect rect;
    Size drawnOn;

    bool operator==(const DrawnArea &) const = default;
};

/* Continuous coordinates, in which pixel i covers i to i + 1. */
struct Point {
    float x = 0;
    float y = 0;

    bool operator==(const Point &) const = default;
};

/* Positive if the point lies to the right of the way from start to end, as a picture shows it. */
inline double sideOf(Point start, Point end, Point point)
{
    return static_cast<double>(end.x - start.x) * (point.y - start.y) -
           static_cast<double>(end.y - start.y) * (point.x - start.x);
}

struct Box {
    float x1 = 0;
    float y1 = 0;
    float x2 = 0;
    float y2 = 0;

    static Box of(const Rect &rect);
    static Box of(Size size) { return of(Rect::of(size)); }
    /* The smallest box that holds the points, of which there is at least one. */
    static Box around(std::span<const Point> points);

    float width() const { return x2 - x1; }
    float height() const { return y2 - y1; }
    float area() const { return width() * height(); }
    /* Also true when a coordinate is NaN. */
    bool empty() const { return !(x2 > x1 && y2 > y1); }
    Point centre() const { return {(x1 + x2) / 2, (y1 + y2) / 2}; }
    Box intersected(const Box &other) const
    {
        return {std::max(x1, other.x1), std::max(y1, other.y1), std::min(x2, other.x2),
                std::min(y2, other.y2)};
    }
    Box united(const Box &other) const
    {
        return {std::min(x1, other.x1), std::min(y1, other.y1), std::max(x2, other.x2),
                std::max(y2, other.y2)};
    }
    /* By so much on each side. */
    Box grown(float across, float down) const
    {
        return {x1 - across, y1 - down, x2 + across, y2 + down};
    }
    Box grown(float pixels) const { return grown(pixels, pixels); }
    /* Its edges count as inside. */
    bool contains(Point point) const
    {
        return point.x >= x1 && point.x <= x2 && point.y >= y1 && point.y <= y2;
    }
    /* Intersection over union. */
    float iou(const Box &other) const;

    bool operator==(const Box &) const = default;
};

/* A scale and a shift for each axis. */
struct Transform {
    double scaleX = 1;
    double scaleY = 1;
    double shiftX = 0;
    double shiftY = 0;

    /* The transform that lays `from` over `to`. */
    static Transform between(const Box &from, const Box &to);

    Point apply(const Point &point) const;
    Box apply(const Box &box) const;
};

} // namespace nnpipe
