#include "config/rule_specs.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "config/zone_specs.h"

namespace nnpipe {

namespace {

constexpr size_t kMostLimitedClasses = 256;
constexpr double kLargestMeasure = 1e9;
constexpr double kShortestDistance = 1e-3;

/* Gives the index of the entry's name among the keys. */
size_t indexOfKey(const YamlFile::Entry &entry, const std::vector<std::string> &keys,
                  const std::string &owner)
{
    const std::string key = canonicalSpelling(entry.name);
    const auto found = std::ranges::find(keys, key);
    if (found == keys.end())
        throw Error(ErrorKind::Settings, "{}: unknown key '{}' in {}. {}", entry.place, entry.name,
                    owner, suggestChoices(key, keys));
    return found - keys.begin();
}

ClassLimits::Entry readLimitsOfClass(const YamlFile &file, const YamlFile::Entry &entry)
{
    ClassLimits::Entry limits = {{{entry.name}}};
    if (!entry.node.IsMap()) {
        limits.threshold = file.valueOf(entry).asNumber(0, 1);
        return limits;
    }
    const std::vector<std::string> keys = {"threshold",  "min-width", "max-width", "min-height",
                                           "max-height", "min-area",  "max-area"};
    const std::array values = {&limits.threshold,    &limits.width.least, &limits.width.most,
                               &limits.height.least, &limits.height.most, &limits.area.least,
                               &limits.area.most};
    for (const YamlFile::Entry &inner : file.entriesOf(entry)) {
        const size_t index = indexOfKey(inner, keys, fmt::format("the limits of '{}'", entry.name));
        if (!inner.node.IsNull())
            *values.at(index) = file.valueOf(inner).asNumber(0, index == 0 ? 1 : kLargestMeasure);
    }
    for (const auto &[least, most] : {limits.width, limits.height, limits.area}) {
        if (least && most && (*least <= 1) == (*most <= 1) && *least > *most)
            throw Error(ErrorKind::Settings,
                        "{}: a minimum of '{}' is above its maximum, so none would be found. Swap "
                        "them.",
                        entry.place, entry.name);
    }
    return limits;
}

bool isConvex(const std::vector<Point> &corners)
{
    const auto turnAt = [&](size_t i) {
        return sideOf(corners[i], corners[(i + 1) % 4], corners[(i + 2) % 4]);
    };
    return std::ranges::all_of(std::array{1, 2, 3},
                               [&](size_t i) { return turnAt(i) * turnAt(0) > 0; });
}

/* The point to the right of the way from `start` to `end` that is so far from each. */
Point apexOf(Point start, Point end, double fromStart, double fromEnd)
{
    const double dx = end.x - start.x;
    const double dy = end.y - start.y;
    const double base = dx * dx + dy * dy;
    const double along = (base + fromStart * fromStart - fromEnd * fromEnd) / (2 * base);
    const double across = std::sqrt(std::max(0.0, fromStart * fromStart / base - along * along));
    return {static_cast<float>(start.x + along * dx - across * dy),
            static_cast<float>(start.y + along * dy + across * dx)};
}

std::vector<Point> rectangleOf(const Value &value)
{
    const std::vector<float> size = value.asNumbers(kShortestDistance, kLargestMeasure, 2);
    return {{0, 0}, {size[0], 0}, {size[0], size[1]}, {0, size[1]}};
}

std::vector<Point> quadrilateralOf(const Value &value)
{
    if (value.asList().size() != 5)
        value.refuse("the four sides in their order, and then the diagonal from the first point "
                     "to the third. For a rectangle, write 'size: [WIDTH, LENGTH]' instead.");
    const std::vector<float> lengths = value.asNumbers(kShortestDistance, kLargestMeasure, 5);
    const Point second = {lengths[0], 0};
    const Point third = apexOf({}, second, lengths[4], lengths[1]);
    return {{}, second, third, apexOf({}, third, lengths[3], lengths[2])};
}

std::vector<Point> positionsOf(const Value &value)
{
    if (value.kind != Value::Kind::Table || value.items.size() != 4)
        value.refuse("four pairs, such as [[0, 0], [3, 0], [3, 10], [0, 10]].");
    std::vector<Point> positions;
    for (const std::string &item : value.items) {
        constexpr double kFarthest = 1e5;
        const std::vector<float> pair =
            Value{.text = item, .origin = value.origin}.asNumbers(-kFarthest, kFarthest, 2);
        positions.push_back({pair[0], pair[1]});
    }
    return positions;
}

} // namespace

ClassLimits readClassLimits(const YamlFile &file, const YamlFile::Entry &entry)
{
    const auto isLimit = [](const YamlFile::Entry &one) {
        const std::string key = canonicalSpelling(one.name);
        return key == "threshold" || key.starts_with("min-") || key.starts_with("max-");
    };
    if (!entry.node.IsMap() || std::ranges::any_of(file.entriesOf(entry), isLimit))
        throw Error(ErrorKind::Settings,
                    "{}: limits are given by class. Write such as {{person: {{threshold: 0.6}}, "
                    "all: {{min-height: 20}}}}.",
                    entry.place);
    const std::vector<YamlFile::Entry> entries = file.entriesOf(entry);
    if (entries.size() > kMostLimitedClasses)
        throw Error(ErrorKind::Settings,
                    "{}: there are limits for more than {} classes. Use 'all' for the rest.",
                    entry.place, kMostLimitedClasses);
    ClassLimits limits;
    for (const YamlFile::Entry &one : entries) {
        if (!one.node.IsNull())
            limits.entries.push_back(readLimitsOfClass(file, one));
    }
    std::ranges::stable_partition(limits.entries, [](const ClassLimits::Entry &one) {
        return toLower(one.classes.names[0]) != "all";
    });
    return limits;
}

GroundSpec readGroundSpec(const YamlFile &file, const YamlFile::Entry &entry)
{
    constexpr std::array kMeasures = {rectangleOf, quadrilateralOf, positionsOf};
    GroundSpec ground;
    int measures = 0;
    for (const YamlFile::Entry &inner : file.entriesOf(entry)) {
        const size_t key =
            indexOfKey(inner, {"size", "distances", "positions", "points"}, "'ground'");
        if (key == kMeasures.size()) {
            ground.points = readCorners(ZoneKind::Zone, file.valueOf(inner));
        } else {
            ground.positions = kMeasures.at(key)(file.valueOf(inner));
            measures++;
        }
    }
    if (ground.points.size() != 4 || measures != 1)
        throw Error(ErrorKind::Settings,
                    "{}: 'ground' takes four 'points', and one of 'size', 'distances' and "
                    "'positions'. Write such as {{points: [[x, y], ...], size: [3.5, 12]}}.",
                    entry.place);
    if (!isConvex(ground.points) || !isConvex(ground.positions))
        throw Error(ErrorKind::Settings,
                    "{}: the {} make no convex shape with four corners. Check them, and list them "
                    "in their order around it.",
                    entry.place, isConvex(ground.points) ? "measurements" : "points");
    return ground;
}

} // namespace nnpipe
