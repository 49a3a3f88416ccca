#include "zones/saved_counts.h"

#include <climits>

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace nnpipe {

namespace {

using Json = nlohmann::json;
using std::chrono::milliseconds;
using WallTime = std::chrono::system_clock::time_point;

constexpr const char *kFormat = "nnpipe-counts";
constexpr int64_t kVersion = 1;
constexpr std::array kLimitNames = {"more_than", "fewer_than"};

/* These keep all later sums and differences in range. The time is in the year 2100. */
constexpr int64_t kLatestTime = 4'102'444'800'000;
constexpr int64_t kLargestCount = int64_t(1) << 53;
constexpr float kFarthestPixel = 1e7;

int64_t millisecondsOf(std::chrono::nanoseconds time)
{
    return std::clamp<int64_t>(std::chrono::floor<milliseconds>(time).count(), 0, kLatestTime);
}

Json toJson(const Category &category)
{
    return {{"model", category.model}, {"class_id", category.classId}, {"label", category.label}};
}

Json drawingAsJson(const std::string &name, const Drawing &drawing)
{
    Json points = Json::array();
    for (const Point &point : drawing.points)
        points.push_back({point.x, point.y});
    return {{"name", name},
            {"points", points},
            {"drawn_on", {drawing.drawnOn.width, drawing.drawnOn.height}}};
}

Json toJson(const SavedCounts::Place &place)
{
    Json json = drawingAsJson(place.name, {place.points, place.drawnOn});
    json["since_ms"] = millisecondsOf(place.since.time_since_epoch());
    json["classes"] = place.classes;
    json["by_center"] = place.anchor != AnchorPoint::Bottom;
    for (const auto &[start, end, followsClock, inOut] : place.intervals)
        json["intervals"].push_back(
            {millisecondsOf(start), millisecondsOf(end), inOut[0], inOut[1]});
    for (size_t i = 0; i < kLimitNames.size(); i++) {
        if (const std::optional<OccupancyLimit::Passed> &passed = place.passedLimits[i])
            json[kLimitNames[i]] = {{"limit", passed->limit},
                                    {"duration_ms", millisecondsOf(passed->duration)}};
    }
    return json;
}

float withinRange(float pixels)
{
    return std::clamp(pixels, -kFarthestPixel, kFarthestPixel);
}

Json toJson(const SavedCounts::Motion &motion)
{
    Json sides = Json::array();
    for (const SavedCounts::LineSide &one : motion.sides)
        sides.push_back(
            {{"line", one.line}, {"right", one.side > 0}, {"through", one.wentThrough}});
    return {{"velocity", {withinRange(motion.velocity.x), withinRange(motion.velocity.y)}},
            {"unseen_ms", millisecondsOf(motion.unseen)},
            {"track_id", motion.trackId},
            {"sides", sides}};
}

Json toJson(const SavedCounts::Object &object)
{
    Json stays = Json::array();
    for (const SavedCounts::Stay &stay : object.stays)
        stays.push_back({{"zone", stay.zone},
                         {"class", toJson(stay.category)},
                         {"track_id", stay.trackId},
                         {"duration_ms", millisecondsOf(stay.duration)},
                         {"dwelt", stay.hasDwelt}});
    Json box = Json::array();
    for (const float edge : {object.box.x1, object.box.y1, object.box.x2, object.box.y2})
        box.push_back(withinRange(edge));
    Json json = {{"class", toJson(object.category)},
                 {"sightings", object.observations},
                 {"box", box},
                 {"stays", stays}};
    if (object.motion)
        json["motion"] = toJson(*object.motion);
    return json;
}

void require(bool holds, const char *otherwise)
{
    if (!holds)
        throw std::invalid_argument(otherwise);
}

int64_t readInteger(const Json &value, int64_t least, int64_t most)
{
    require(value.is_number_integer() && value.get<int64_t>() >= least &&
                value.get<int64_t>() <= most,
            "a number is out of range");
    return value.get<int64_t>();
}

uint64_t readTrackId(const Json &value)
{
    require(value.is_number_unsigned() && value.get<uint64_t>() > 0, "a track has no id");
    return value.get<uint64_t>();
}

float readPixel(const Json &value)
{
    require(std::abs(value.get<double>()) <= kFarthestPixel, "a point is out of range");
    return value.get<float>();
}

const Json::array_t &readList(const Json &value)
{
    return value.get_ref<const Json::array_t &>();
}

Size readSize(const Json &value)
{
    return {static_cast<int>(readInteger(value.at(0), 1, INT_MAX)),
            static_cast<int>(readInteger(value.at(1), 1, INT_MAX))};
}

milliseconds readMilliseconds(const Json &value)
{
    return milliseconds(readInteger(value, 0, kLatestTime));
}

Category readCategory(const Json &value)
{
    return {value.at("model").get<std::string>(),
            static_cast<int>(readInteger(value.at("class_id"), INT_MIN, INT_MAX)),
            value.at("label").get<std::string>()};
}

Drawing readDrawing(const Json &value)
{
    Drawing drawing = {{}, readSize(value.at("drawn_on"))};
    for (const Json &point : readList(value.at("points")))
        drawing.points.push_back({readPixel(point.at(0)), readPixel(point.at(1))});
    return drawing;
}

SavedCounts::Place readPlace(const Json &value, bool isLine)
{
    const Drawing drawing = readDrawing(value);
    SavedCounts::Place place{value.at("name").get<std::string>(), isLine, drawing.points,
                             drawing.drawnOn};
    place.since = WallTime(readMilliseconds(value.at("since_ms")));
    for (const auto &[name, inOut] : value.at("classes").get_ref<const Json::object_t &>()) {
        for (size_t way = 0; way < 2; way++)
            place.classes[name][way] = readInteger(inOut.at(way), 0, kLargestCount);
    }
    if (value.value("by_center", false))
        place.anchor = AnchorPoint::Center;
    const Json intervals = value.value("intervals", Json::array());
    for (const Json &one : readList(intervals)) {
        IntervalCounts &interval =
            place.intervals.emplace_back(readMilliseconds(one.at(0)), readMilliseconds(one.at(1)));
        for (size_t way = 0; way < 2; way++)
            interval.inOut[way] = readInteger(one.at(2 + way), 0, kLargestCount);
    }
    for (size_t i = 0; i < kLimitNames.size(); i++) {
        if (const auto passed = value.find(kLimitNames[i]); passed != value.end())
            place.passedLimits[i] = {static_cast<int>(readInteger(passed->at("limit"), 0, INT_MAX)),
                                     readMilliseconds(passed->at("duration_ms"))};
    }
    return place;
}

SavedCounts::Motion readMotion(const Json &value)
{
    const Json &velocity = value.at("velocity");
    SavedCounts::Motion motion = {{readPixel(velocity.at(0)), readPixel(velocity.at(1))},
                                  readMilliseconds(value.at("unseen_ms")),
                                  readTrackId(value.at("track_id"))};
    for (const Json &one : readList(value.at("sides")))
        motion.sides.push_back({one.at("line").get<std::string>(),
                                one.at("right").get<bool>() ? 1 : -1,
                                one.at("through").get<bool>()});
    return motion;
}

SavedCounts::Object readObject(const Json &value)
{
    const Json &box = value.at("box");
    SavedCounts::Object object = {
        readCategory(value.at("class")),
        static_cast<uint64_t>(readInteger(value.at("sightings"), 1, kLargestCount)),
        {readPixel(box.at(0)), readPixel(box.at(1)), readPixel(box.at(2)), readPixel(box.at(3))}};
    for (const Json &stay : readList(value.at("stays")))
        object.stays.push_back({stay.at("zone").get<std::string>(), readCategory(stay.at("class")),
                                readTrackId(stay.at("track_id")),
                                readMilliseconds(stay.at("duration_ms")),
                                stay.at("dwelt").get<bool>()});
    if (value.contains("motion"))
        object.motion = readMotion(value.at("motion"));
    return object;
}

DrawnArea readArea(const Json &value)
{
    const auto at = [&](size_t index) {
        return static_cast<int>(readInteger(value.at("area").at(index), 0, INT_MAX / 2));
    };
    return {{at(0), at(1), at(2), at(3)}, readSize(value.at("drawn_on"))};
}

SavedCounts readCounts(const Json &root)
{
    SavedCounts counts = {WallTime(readMilliseconds(root.at("time_ms"))),
                          readSize(root.at("frame"))};
    for (const bool isLine : {false, true}) {
        for (const Json &place : readList(root.at(isLine ? "lines" : "zones")))
            counts.places.push_back(readPlace(place, isLine));
    }
    for (const Json &object : readList(root.at("inside")))
        counts.objects.push_back(readObject(object));
    const Json drawings = root.value("drawings", Json::array());
    for (const Json &one : readList(drawings))
        counts.drawings[one.at("name").get<std::string>()] = readDrawing(one);
    const Json areas = root.value("areas", Json::array());
    for (const Json &one : readList(areas))
        counts.areas.push_back(readArea(one));
    return counts;
}

[[noreturn]] void refuseDamaged(const std::string &file, const char *cause)
{
    throw Error(ErrorKind::Settings,
                "{}: this is no counts file, or a damaged one: {}. It has been left as it is. "
                "Put a good copy there, or delete it to count from 0.",
                file, cause);
}

} // namespace

std::string formatCounts(const SavedCounts &counts)
{
    Json root = {{"format", kFormat},
                 {"version", kVersion},
                 {"time_ms", millisecondsOf(counts.time.time_since_epoch())},
                 {"frame", {counts.frame.width, counts.frame.height}},
                 {"zones", Json::array()},
                 {"lines", Json::array()},
                 {"inside", Json::array()}};
    for (const SavedCounts::Place &place : counts.places)
        root[place.isLine ? "lines" : "zones"].push_back(toJson(place));
    for (const SavedCounts::Object &object : counts.objects)
        root["inside"].push_back(toJson(object));
    for (const auto &[name, drawing] : counts.drawings)
        root["drawings"].push_back(drawingAsJson(name, drawing));
    for (const auto &[rect, drawnOn] : counts.areas)
        root["areas"].push_back({{"area", {rect.x, rect.y, rect.width, rect.height}},
                                 {"drawn_on", {drawnOn.width, drawnOn.height}}});
    /* A file's name, and so a model's, need not be UTF-8. */
    return root.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

SavedCounts parseCounts(const std::string &text, const std::string &file)
{
    try {
        const Json root = Json::parse(text);
        require(root.at("format") == kFormat, "it has another format");
        if (const int64_t version = readInteger(root.at("version"), 1, INT_MAX); version > kVersion)
            throw Error(ErrorKind::Settings,
                        "{}: the counts file has version {}, and this release reads version {}. "
                        "Use the release that wrote it, or delete it to count from 0.",
                        file, version, kVersion);
        return readCounts(root);
    } catch (const Json::parse_error &) {
        refuseDamaged(file, "it is not whole JSON");
    } catch (const Json::exception &) {
        refuseDamaged(file, "a value is missing or of the wrong kind");
    } catch (const std::invalid_argument &error) {
        refuseDamaged(file, error.what());
    }
}

} // namespace nnpipe
