#include "config/zone_specs.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "config/keys/sections.h"

namespace nnpipe {

namespace {

constexpr size_t kMostZones = 64;
constexpr size_t kMostCorners = 128;
constexpr size_t kLongestZoneName = 128;
constexpr int kLargestOccupancy = 100'000;
constexpr double kFarthestCorner = 65536;
constexpr std::chrono::hours kLongestStay(24);

bool edgesCross(const std::vector<Point> &corners)
{
    const auto parts = [](Point a, Point b, Point c, Point d) {
        return sideOf(a, b, c) * sideOf(a, b, d) < 0;
    };
    const size_t count = corners.size();
    for (size_t i = 0; i < count; i++) {
        for (size_t k = i + 2; k < count; k++) {
            const Point a = corners[i];
            const Point b = corners[i + 1];
            const Point c = corners[k];
            const Point d = corners[(k + 1) % count];
            if (parts(a, b, c, d) && parts(c, d, a, b))
                return true;
        }
    }
    return false;
}

/* Drawing tools repeat a corner on a double click, and some end with the first. */
std::vector<Point> withoutRepeats(std::vector<Point> points)
{
    const auto same = [](Point a, Point b) { return a.x == b.x && a.y == b.y; };
    points.erase(std::unique(points.begin(), points.end(), same), points.end());
    if (points.size() > 1 && same(points.front(), points.back()))
        points.pop_back();
    return points;
}

const char *nounFor(ZoneKind kind)
{
    return std::array{"zone", "line", "area"}.at(static_cast<size_t>(kind));
}

/* An area to ignore is mostly drawn around a thing, and not on the ground. */
AnchorPoint usualAnchorFor(ZoneKind kind)
{
    return kind == ZoneKind::Ignored ? AnchorPoint::Center : AnchorPoint::Bottom;
}

std::vector<std::string> keysFor(ZoneKind kind)
{
    std::vector<std::string> keys = {"points", "classes", "anchor"};
    if (kind == ZoneKind::Zone)
        keys.insert(keys.end(), {"margin", "delay", "dwell", "more-than", "fewer-than", "for"});
    if (kind == ZoneKind::Line)
        keys.insert(keys.end(), {"margin", "delay", "directions"});
    return keys;
}

std::array<std::string, 2> readDirections(const Value &value)
{
    const std::vector<std::string> names = value.asList();
    const auto isBad = [](const std::string &name) {
        return name.empty() || name.size() > kLongestZoneName;
    };
    if (names.size() != 2 || names[0] == names[1] || std::ranges::any_of(names, isBad))
        value.refuse("two different names, such as [in, out].");
    return {names[0], names[1]};
}

void readZoneKey(ZoneKind kind, ZoneSpec &spec, const YamlFile::Entry &entry, const Value &value)
{
    const std::string key = canonicalSpelling(entry.name);
    if (std::ranges::count(keysFor(kind), key) == 0)
        throw Error(ErrorKind::Settings, "{}: unknown key '{}' in the {} '{}'. {}", entry.place,
                    entry.name, nounFor(kind), spec.name, suggestChoices(key, keysFor(kind)));
    if (key == "points")
        spec.points = readCorners(kind, value);
    else if (key == "classes")
        spec.classes = readClassFilter(value);
    else if (key == "anchor")
        spec.anchor = static_cast<AnchorPoint>(value.asChoice({"bottom", "center"}));
    else if (key == "margin")
        spec.margin = static_cast<float>(value.asNumber(0, 2));
    else if (key == "delay")
        spec.delay = value.asDuration(kLongestStay);
    else if (key == "dwell")
        spec.dwell = value.asDuration(kLongestStay);
    else if (key == "more-than")
        spec.moreThan = value.asInteger(0, kLargestOccupancy);
    else if (key == "fewer-than")
        spec.fewerThan = value.asInteger(1, kLargestOccupancy);
    else if (key == "for")
        spec.limitDelay = value.asDuration(kLongestStay);
    else
        spec.directions = readDirections(value);
}

ZoneSpec readZoneSpec(ZoneKind kind, const YamlFile &file, const YamlFile::Entry &entry)
{
    const char *noun = nounFor(kind);
    if (entry.name.empty() || entry.name.size() > kLongestZoneName)
        throw Error(ErrorKind::Settings, "{}: each {} needs a name of 1 to {} bytes.", entry.place,
                    noun, kLongestZoneName);
    ZoneSpec spec{entry.name};
    spec.anchor = usualAnchorFor(kind);
    if (!entry.node.IsMap()) {
        spec.points = readCorners(kind, file.valueOf(entry));
        return spec;
    }
    for (const YamlFile::Entry &inner : file.entriesOf(entry)) {
        if (!inner.node.IsNull())
            readZoneKey(kind, spec, inner, file.valueOf(inner));
    }
    if (spec.points.empty())
        throw Error(ErrorKind::Settings,
                    "{}: the {} '{}' has no points. Add 'points: [[x, y], ...]'.", entry.place,
                    noun, entry.name);
    if (file.find(entry, "for") && !spec.moreThan && !spec.fewerThan)
        throw Error(ErrorKind::Settings,
                    "{}: 'for' needs a limit. Add 'more-than' or 'fewer-than' to the zone '{}'.",
                    entry.place, entry.name);
    return spec;
}

} // namespace

std::vector<Point> readCorners(ZoneKind kind, const Value &value)
{
    const std::string wanted =
        kind == ZoneKind::Line
            ? "two different points, such as [[0, 300], [640, 300]]."
            : fmt::format("3 to {} corners, such as [[0, 0], [640, 0], [640, 300]].", kMostCorners);
    if (value.kind != Value::Kind::Table || value.items.size() > kMostCorners + 1)
        value.refuse(wanted);
    std::vector<Point> points;
    for (const std::string &item : value.items) {
        const std::vector<float> pair = Value{.text = item, .origin = value.origin}.asNumbers(
            -kFarthestCorner, kFarthestCorner, 2);
        points.push_back({pair[0], pair[1]});
    }
    points = withoutRepeats(std::move(points));
    if (kind == ZoneKind::Line ? points.size() != 2
                               : points.size() < 3 || points.size() > kMostCorners)
        throw Error(ErrorKind::Settings, "{}: found {} point{}, but it must be {}", value.origin,
                    points.size(), points.size() == 1 ? "" : "s", wanted);

    const Box extent = Box::around(points);
    if (!ZoneSpec::areShares(points) && std::max(extent.x2, extent.y2) < 2)
        throw Error(ErrorKind::Settings,
                    "{}: these look like shares of the frame, but not all are from 0 to 1. Keep "
                    "them in that range, or give pixels.",
                    value.origin);
    const auto inLine = [&](Point point) { return sideOf(points[0], points[1], point) == 0; };
    if (kind != ZoneKind::Line && (edgesCross(points) || std::ranges::all_of(points, inLine)))
        throw Error(ErrorKind::Settings,
                    "{}: the edges cross, or enclose nothing. List the corners in their order "
                    "around the area.",
                    value.origin);
    return points;
}

ZoneSpecs readZoneSpecs(ZoneKind kind, const YamlFile &file, const YamlFile::Entry &entry)
{
    const char *noun = nounFor(kind);
    if (!entry.node.IsMap() || file.find(entry, "points"))
        throw Error(ErrorKind::Settings,
                    "{}: each {} needs a name. Write them as a mapping, such as "
                    "{{door: {{points: [[x, y], ...]}}}}.",
                    entry.place, noun);
    const std::vector<YamlFile::Entry> entries = file.entriesOf(entry, YamlFile::Names::Own);
    if (entries.size() > kMostZones)
        throw Error(ErrorKind::Settings, "{}: there are more than {} {}s. Remove some.",
                    entry.place, kMostZones, noun);
    ZoneSpecs specs = {.usualAnchor = usualAnchorFor(kind)};
    for (const YamlFile::Entry &one : entries)
        specs.list.push_back(readZoneSpec(kind, file, one));
    return specs;
}

} // namespace nnpipe
