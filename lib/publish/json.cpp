#include "publish/json.h"

#include <array>
#include <cmath>
#include <ctime>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "core/text.h"

namespace nnpipe {

namespace {

using Json = nlohmann::ordered_json;

constexpr int kSchema = 1;
constexpr std::array kStatusNames = {"inferred", "predicted", "skipped", "failed"};

/* Adding zero turns -0 into 0. */
double pixels(float value)
{
    return std::round(value * 100.0) / 100 + 0.0;
}

double fraction(float value)
{
    return std::round(value * 1e6) / 1e6 + 0.0;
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

Json objectOf(const Category &category)
{
    Json object = {{"model", category.model}, {"class_id", category.classId}};
    if (!category.label.empty())
        object["label"] = category.label;
    return object;
}

/* The shortest text that reads back as the same float. Beyond numbers, JSON has only null. */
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
        list.push_back({pixels(point.x), pixels(point.y)});
    return list;
}

/* Rounded, but 0 only for no time at all. */
int64_t milliseconds(std::chrono::nanoseconds time)
{
    return std::max<int64_t>(std::chrono::round<std::chrono::milliseconds>(time).count(),
                             time.count() > 0);
}

void addFindings(Json &object, const Findings &findings);

Json objectOf(const Detection &detection)
{
    const Box &box = detection.box;
    Json object = objectOf(detection.category);
    object["score"] = fraction(detection.score);
    object["box"] = {pixels(box.x1), pixels(box.y1), pixels(box.x2), pixels(box.y2)};
    if (detection.trackId)
        object["track_id"] = detection.trackId;
    for (const Keypoint &point : detection.keypoints)
        object["keypoints"].push_back(
            {pixels(point.position.x), pixels(point.position.y), fraction(point.score)});
    if (!detection.corners.empty())
        object["corners"] = listOf(detection.corners);
    if (detection.mask)
        object["polygons"] = Json::array();
    for (const Polygon &polygon : detection.polygons)
        object["polygons"].push_back(listOf(polygon));
    if (detection.inner) {
        object["age_ms"] = milliseconds(detection.inner->age);
        addFindings(object, *detection.inner);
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

void addFindings(Json &object, const Findings &findings)
{
    addList(object, "detections", findings.detections);
    addList(object, "classifications", findings.classifications);
    addList(object, "segments", findings.segments);
    addList(object, "depth_maps", findings.depthMaps);
    addList(object, "embeddings", findings.embeddings);
    addList(object, "tensors", findings.tensors);
}

} // namespace

std::string toJson(const Results &results)
{
    const FrameIdentity &frame = results.identity;
    Json object = {{"schema", kSchema}, {"stream", frame.stream}, {"frame", frame.number}};
    if (frame.timestamp)
        object["pts_ns"] = frame.timestamp->count();
    object["time"] = isoTime(frame.wallClock);
    object["width"] = results.frame.width;
    object["height"] = results.frame.height;
    object["status"] = kStatusNames.at(static_cast<size_t>(results.status));
    object["age_ms"] = milliseconds(results.age);
    addFindings(object, results);

    /* A file's name, and so a model's, need not be UTF-8. */
    return object.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace nnpipe
