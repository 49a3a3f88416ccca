#include "publish/json.h"

#include <array>
#include <cmath>
#include <ctime>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace nnpipe {

namespace {

using Json = nlohmann::ordered_json;

constexpr int kSchema = 1;

double fraction(float value)
{
    return std::round(value * 1e6) / 1e6 + 0.0;
}

Json objectOf(const Category &category)
{
    Json object = {{"model", category.model}, {"class_id", category.classId}};
    if (!category.label.empty())
        object["label"] = category.label;
    return object;
}

/* The shortest text that reads back as the same float. NaN and infinity become null. */
double exact(float value)
{
    return std::isfinite(value) ? parseNumber(fmt::format("{}", value)).value_or(value) : value;
}

Json listOf(const std::vector<float> &values)
{
    Json list = Json::array();
    for (const float value : values)
        list.push_back(exact(value));
    return list;
}

Json listOf(const Polygon &polygon)
{
    Json list = Json::array();
    for (const Point &point : polygon)
        list.push_back({roundedPixels(point.x), roundedPixels(point.y)});
    return list;
}

/* Rounded, but 0 only for no time at all. */
int64_t milliseconds(std::chrono::nanoseconds time)
{
    return std::max<int64_t>(std::chrono::round<std::chrono::milliseconds>(time).count(),
                             time.count() > 0);
}

Json listOf(const Box &box)
{
    return {roundedPixels(box.x1), roundedPixels(box.y1), roundedPixels(box.x2),
            roundedPixels(box.y2)};
}

void addPredictions(Json &object, const Predictions &predictions);

Json objectOf(const Attributes &attributes)
{
    Json object = Json::object();
    for (const auto &[name, value, isText] : attributes)
        object[name] = isText ? Json(value) : Json::parse(value);
    return object;
}

Json objectOf(const Text &text)
{
    return {{"model", text.model}, {"text", text.text}, {"score", fraction(text.score)}};
}

Json objectOf(const EventAnswer &answer)
{
    const bool failed = !answer.error.empty();
    return {{"id", answer.eventId},
            {"model", answer.model},
            {"question", answer.question},
            {failed ? "error" : "text", failed ? answer.error : answer.text}};
}

Json objectOf(const GroundPosition &ground)
{
    const auto rounded = [](float value) { return std::round(value * 1e3) / 1e3 + 0.0; };
    Json object = {{"position", {rounded(ground.position.x), rounded(ground.position.y)}}};
    if (ground.speed)
        object["speed"] = rounded(*ground.speed);
    return object;
}

Json objectOf(const Detection &detection)
{
    Json object = objectOf(detection.category);
    object["score"] = fraction(detection.score);
    object["box"] = listOf(detection.box);
    if (detection.trackId)
        object["track_id"] = detection.trackId;
    if (detection.ground)
        object["ground"] = objectOf(*detection.ground);
    for (const Keypoint &point : detection.keypoints)
        object["keypoints"].push_back({roundedPixels(point.position.x),
                                       roundedPixels(point.position.y), fraction(point.score)});
    if (!detection.corners.empty())
        object["corners"] = listOf(detection.corners);
    if (detection.mask)
        object["polygons"] = Json::array();
    for (const Polygon &polygon : detection.polygons)
        object["polygons"].push_back(listOf(polygon));
    if (!detection.attributes.empty())
        object["attributes"] = objectOf(detection.attributes);
    if (detection.children) {
        object["age_ms"] = milliseconds(detection.children->age);
        addPredictions(object, *detection.children);
    }
    return object;
}

Json objectOf(const Classification &classification)
{
    Json object = objectOf(classification.category);
    object["score"] = fraction(classification.score);
    return object;
}

Json objectOf(const Segment &segment)
{
    Json object = objectOf(segment.category);
    object["share"] = fraction(segment.share);
    return object;
}

Json objectOf(const std::shared_ptr<const DepthMap> &map)
{
    return {{"model", map->model},
            {"min", exact(map->least)},
            {"max", exact(map->most)},
            {"mean", exact(map->mean)}};
}

Json objectOf(const Embedding &embedding)
{
    return {{"model", embedding.model}, {"values", listOf(embedding.values)}};
}

Json objectOf(const RawOutput &output)
{
    const TensorInfo &info = output.tensor.info;
    return {{"model", output.model},
            {"name", info.name},
            {"shape", info.shape},
            {"values", listOf(output.tensor.reals())}};
}

Json objectOf(const InOutCounts &inOut, const ZoneSpec &spec)
{
    if (!spec.isLine())
        return {{"entered", inOut[0]}, {"left", inOut[1]}};
    Json object;
    for (size_t way = 0; way < inOut.size(); way++)
        object["crossings"][spec.directions[way]] = inOut[way];
    return object;
}

Json objectOf(const InOutCounts &inOut, uint64_t occupancy, const ZoneSpec &spec)
{
    Json object = spec.isLine() ? Json::object() : Json{{"occupancy", occupancy}};
    object.update(objectOf(inOut, spec));
    return object;
}

Json objectOf(const IntervalCounts &interval, const ZoneSpec &spec)
{
    using WallTime = std::chrono::system_clock::time_point;
    Json object = interval.followsClock ? Json{{"start", isoTime(WallTime(interval.start))},
                                               {"end", isoTime(WallTime(interval.end))}}
                                        : Json{{"start_ms", interval.start.count()},
                                               {"end_ms", interval.end.count()}};
    object.update(objectOf(interval.inOut, spec));
    return object;
}

/* What only events of its type have. */
Json detailsOf(const Event &event)
{
    const int64_t duration = milliseconds(event.duration);
    const OccupancyChange &change = event.occupancy;
    switch (event.type) {
    case EventType::Leave:
        return {{"duration_ms", duration}, {"lost", event.lost}};
    case EventType::Dwell:
        return {{"duration_ms", duration}};
    case EventType::Cross:
        return {{"direction", event.direction}};
    case EventType::Occupancy:
        return {{"state", change.ends ? "end" : "start"},
                {change.isMoreThan ? "more_than" : "fewer_than", change.limit},
                {"occupancy", change.occupancy},
                {"duration_ms", duration}};
    case EventType::Interval:
        return objectOf(event.interval, *event.spec);
    default:
        return Json::object();
    }
}

Json objectOf(const Event &event)
{
    const bool atLine = event.type == EventType::Cross || (event.spec && event.spec->isLine());
    const bool custom = event.type == EventType::Custom;
    Json object = {{"id", event.id},
                   {"type", kEventTypeNames.at(static_cast<size_t>(event.type))},
                   {atLine   ? "line"
                    : custom ? "name"
                             : "zone",
                    event.place}};
    object.update(detailsOf(event));
    if (event.hasObject()) {
        object.update(objectOf(event.category));
        if (event.trackId || !custom)
            object["track_id"] = event.trackId;
        object["box"] = listOf(event.box);
    }
    if (event.ground)
        object["ground"] = objectOf(*event.ground);
    for (const Text &text : event.texts)
        object["texts"].push_back(objectOf(text));
    if (!event.attributes.empty())
        object["attributes"] = objectOf(event.attributes);
    if (!event.snapshot.empty())
        object["snapshot"] = event.snapshot;
    if (!event.clip.empty())
        object["clip"] = event.clip;
    return object;
}

Json objectOf(const ZoneCounts &counts)
{
    Json object = {{"name", counts.spec->name}};
    object.update(objectOf(counts.inOut, counts.occupancy, *counts.spec));
    object["since"] = isoTime(counts.since);
    if (counts.reportsInterval)
        object["interval"] = objectOf(counts.interval, *counts.spec);
    Json &classes = object["classes"] = Json::object();
    for (const auto &[name, inOut] : counts.classes)
        classes[name] = objectOf(inOut, 0, *counts.spec);
    /* A class may be in a zone without an entry, as after a reset. */
    for (const auto &[name, occupancy] : counts.occupancyByClass) {
        if (!classes.contains(name))
            classes[name] = objectOf({}, 0, *counts.spec);
        classes[name]["occupancy"] = occupancy;
    }
    return object;
}

/* A model of such a kind always gives something, so an empty list means that none ran. */
template <typename T>
void addList(Json &object, const char *name, const std::vector<T> &items)
{
    for (const T &item : items)
        object[name].push_back(objectOf(item));
}

template <typename T>
void addList(Json &object, const char *name, const std::optional<std::vector<T>> &items)
{
    if (!items)
        return;
    object[name] = Json::array();
    addList(object, name, *items);
}

void addPredictions(Json &object, const Predictions &predictions)
{
    addList(object, "detections", predictions.detections);
    addList(object, "classifications", predictions.classifications);
    addList(object, "texts", predictions.texts);
    addList(object, "segments", predictions.segments);
    addList(object, "depth_maps", predictions.depthMaps);
    addList(object, "embeddings", predictions.embeddings);
    addList(object, "tensors", predictions.tensors);
}

} // namespace

double roundedPixels(float value)
{
    /* Adding zero turns -0 into 0. */
    return std::round(value * 100.0) / 100 + 0.0;
}

std::string isoTime(std::chrono::system_clock::time_point time)
{
    const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
    const std::time_t whole = std::chrono::system_clock::to_time_t(seconds);
    std::tm utc = {};
    gmtime_r(&whole, &utc);
    return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", utc.tm_year + 1900,
                       utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec,
                       std::chrono::floor<std::chrono::milliseconds>(time - seconds).count());
}

std::optional<std::string> streamOf(const std::string &line)
{
    const Json message = Json::parse(line, nullptr, false);
    const auto stream = message.find("stream");
    return stream != message.end() && stream->is_string()
               ? std::optional(stream->get<std::string>())
               : std::nullopt;
}

std::string toJson(const Attributes &attributes)
{
    return objectOf(attributes).dump();
}

std::string detailsAsJson(const Event &event)
{
    return detailsOf(event).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string toJson(const IntervalCounts &interval, const ZoneSpec &spec)
{
    return objectOf(interval, spec).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string toJson(const FrameResults &results, const Envelope &envelope)
{
    const FrameIdentity &frame = results.identity;
    Json object = {{"schema", kSchema}, {"stream", frame.stream}, {"frame", frame.number}};
    if (!frame.picture.empty())
        object["picture"] = frame.picture;
    if (!envelope.id.empty())
        object["id"] = envelope.id;
    for (const auto &[name, value] : frame.tags)
        object["tags"][name] = value;
    if (frame.timestamp && envelope.withTimestamp)
        object["pts_ns"] = frame.timestamp->count();
    object["time"] = isoTime(frame.wallClock);
    object["width"] = results.frame.width;
    object["height"] = results.frame.height;
    object["status"] = kStatusNames.at(static_cast<size_t>(results.status));
    object["age_ms"] = milliseconds(results.age);
    if (envelope.withPredictions)
        addPredictions(object, results);
    if (!results.attributes.empty())
        object["attributes"] = objectOf(results.attributes);
    for (const ZoneCounts &counts : results.zoneCounts)
        object[counts.spec->isLine() ? "lines" : "zones"].push_back(objectOf(counts));
    if (!results.zoneCounts.empty())
        object["events"] = Json::array();
    addList(object, "events", results.events);
    addList(object, "answers", results.answers);

    /* A file's name, and so a model's, need not be UTF-8. */
    return object.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace nnpipe
