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

Json objectOf(const Detection &detection)
{
    Json object = objectOf(detection.category);
    object["score"] = fraction(detection.score);
    object["box"] = listOf(detection.box);
    if (detection.trackId)
        object["track_id"] = detection.trackId;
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

Json objectOf(const Event &event)
{
    const bool crossing = event.type == EventType::Cross;
    const bool custom = event.type == EventType::Custom;
    Json object = {{"id", event.id},
                   {"type", kEventTypeNames.at(static_cast<size_t>(event.type))},
                   {crossing ? "line"
                    : custom ? "name"
                             : "zone",
                    event.place}};
    if (crossing)
        object["direction"] = event.direction;
    else if (event.type != EventType::Enter && !custom)
        object["duration_ms"] = milliseconds(event.duration);
    if (event.type == EventType::Leave)
        object["lost"] = event.lost;
    if (event.hasObject()) {
        object.update(objectOf(event.category));
        if (event.trackId || !custom)
            object["track_id"] = event.trackId;
        object["box"] = listOf(event.box);
    }
    for (const Text &text : event.texts)
        object["texts"].push_back(objectOf(text));
    if (!event.attributes.empty())
        object["attributes"] = objectOf(event.attributes);
    return object;
}

Json objectOf(const InOutCounts &inOut, uint64_t occupancy, const ZoneSpec &spec)
{
    if (!spec.isLine())
        return {{"occupancy", occupancy}, {"entered", inOut[0]}, {"left", inOut[1]}};
    Json object;
    for (size_t way = 0; way < inOut.size(); way++)
        object["crossings"][spec.directions[way]] = inOut[way];
    return object;
}

Json objectOf(const ZoneCounts &counts)
{
    Json object = {{"name", counts.spec->name}};
    object.update(objectOf(counts.inOut, counts.occupancy, *counts.spec));
    object["since"] = isoTime(counts.since);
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
