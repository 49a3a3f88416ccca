#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "core/class_filter.h"
#include "core/geometry.h"

namespace nnpipe {

/* The point of a box that stands for its object. */
enum class AnchorPoint { Bottom, Center };

/* A zone's outline, a line or an area to ignore, as the user has set it. */
struct ZoneSpec {
    std::string name;
    /* A line has two, and a zone more. */
    std::vector<Point> points;
    ClassFilter classes = {{"all"}};
    AnchorPoint anchor = AnchorPoint::Bottom;
    /* How far past the edge an object must be, as a share of its box's size. */
    float margin = 0.15F;
    /* How long it must stay there. */
    std::chrono::milliseconds delay = {};
    /* For a zone. */
    std::optional<std::chrono::milliseconds> dwell;
    /* For a zone: limits of its occupancy, and how long it must be past one to give an event. */
    std::optional<int> moreThan;
    std::optional<int> fewerThan;
    std::chrono::milliseconds limitDelay = std::chrono::seconds(1);
    /* For a line: to the right of the way from its first point to its second, and to the left. */
    std::array<std::string, 2> directions = {"in", "out"};

    bool operator==(const ZoneSpec &) const = default;

    bool isLine() const { return points.size() == 2; }

    /* Whether they are shares of the frame's sides. Nobody means a figure within one pixel. */
    static bool areShares(const std::vector<Point> &points)
    {
        const Box extent = Box::around(points);
        return extent.intersected({0, 0, 1, 1}) == extent;
    }
};

struct ZoneSpecs {
    std::vector<ZoneSpec> list;
    /* For those that name none. */
    AnchorPoint usualAnchor = AnchorPoint::Bottom;

    bool operator==(const ZoneSpecs &) const = default;
};

} // namespace nnpipe
