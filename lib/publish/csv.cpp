#include "publish/csv.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <glib.h>

#include "base/handle.h"
#include "base/text.h"
#include "publish/json.h"

namespace nnpipe {

namespace {

/* A spreadsheet would compute a cell that starts like a formula, unless it has an apostrophe. */
std::string textCell(const std::string &given)
{
    std::string text = Handle<char, g_free>(g_utf8_make_valid(given.c_str(), -1)).get();
    if (const size_t first = text.find_first_not_of(" \t\r\n");
        first != std::string::npos && text.find_first_of("=+-@", first) == first)
        text.insert(0, "'");
    /* Some locales split at semicolons, and some readers at tabs. Quotes also mark 007 as text. */
    if (text.find_first_of(",;\t\"\r\n") == std::string::npos && !g_ascii_isdigit(text[0]))
        return text;
    std::string quoted = "\"";
    for (const char c : text)
        quoted.append(c == '"' ? 2 : 1, c);
    return quoted + '"';
}

template <typename Items, typename Function>
std::string jsonListOf(const Items &items, Function &&textOfItem)
{
    std::string list;
    for (const auto &item : items)
        list += (list.empty() ? "" : ",") + textOfItem(item);
    return "[" + list + "]";
}

std::string valuesAsJson(const std::vector<float> &values)
{
    return jsonListOf(
        values, [](float one) { return std::isfinite(one) ? fmt::format("{}", one) : "null"; });
}

std::string polygonAsJson(const Polygon &polygon)
{
    return jsonListOf(polygon, [](Point point) {
        return fmt::format("[{},{}]", roundedPixels(point.x), roundedPixels(point.y));
    });
}

struct Row {
    std::string model;
    const Category *category = nullptr;
    std::optional<float> score;
    const Box *box = nullptr;
    uint64_t trackId = 0;
    std::string keypoints;
    std::string polygons;
    std::string values;
    const Event *event = nullptr;
    std::string text;
    const Attributes *attributes = nullptr;
    const EventAnswer *answer = nullptr;
    std::optional<GroundPosition> ground;

    const char *eventType() const
    {
        return event    ? kEventTypeNames.at(static_cast<size_t>(event->type))
               : answer ? "answer"
                        : "";
    }
};

class RowWriter
{
public:
    explicit RowWriter(const FrameResults &results)
    {
        const FrameIdentity &frame = results.identity;
        start_ = fmt::format("{},{},", textCell(frame.stream), frame.number);
        if (frame.timestamp)
            start_ +=
                fmt::format("{:.6f}", std::chrono::duration<double>(*frame.timestamp).count());
        middle_ = fmt::format("{},{},{}", textCell(frame.picture), isoTime(frame.wallClock),
                              kStatusNames.at(static_cast<size_t>(results.status)));
        std::vector<std::string> tags;
        for (const auto &[name, value] : frame.tags)
            tags.push_back(fmt::format("{}={}", name, value));
        tags_ = textCell(join(tags));
    }

    /* `parent` is the index of the row of the detection that they were found in, or empty. */
    void add(const Predictions &found, const std::string &parent)
    {
        for (size_t i = 0; found.detections && i < found.detections->size(); i++)
            add((*found.detections)[i], parent);
        for (const Classification &one :
             found.classifications.value_or(std::vector<Classification>()))
            add({one.category.model, &one.category, one.score}, parent);
        for (const Text &one : found.texts.value_or(std::vector<Text>()))
            add({.model = one.model, .score = one.score, .text = one.text}, parent);
        for (const Segment &one : found.segments.value_or(std::vector<Segment>()))
            add({one.category.model, &one.category, one.share}, parent);
        for (const auto &map : found.depthMaps)
            add({.model = map->model, .values = valuesAsJson({map->least, map->most, map->mean})},
                parent);
        for (const Embedding &one : found.embeddings)
            add({.model = one.model, .values = valuesAsJson(one.values)}, parent);
        for (const RawOutput &one : found.tensors)
            add({.model = one.model, .values = valuesAsJson(one.tensor.reals())}, parent);
    }

    void add(const Row &row, const std::string &parent)
    {
        std::vector<std::string> cells = {start_, textCell(row.model)};
        cells.push_back(row.category ? std::to_string(row.category->classId) : "");
        cells.push_back(row.category ? textCell(row.category->label) : "");
        cells.push_back(row.score ? fmt::format("{:.6f}", *row.score) : "");
        for (const auto side : {&Box::x1, &Box::y1, &Box::x2, &Box::y2})
            cells.push_back(row.box ? fmt::format("{}", roundedPixels(row.box->*side)) : "");
        cells.insert(
            cells.end(),
            {row.trackId ? std::to_string(row.trackId) : "", middle_, std::to_string(rows_++),
             parent, textCell(row.keypoints), textCell(row.polygons), textCell(row.values),
             row.eventType(), row.event ? textCell(row.event->place) : "",
             row.event ? textCell(row.event->direction) : "", tags_, textCell(row.text),
             row.attributes && !row.attributes->empty() ? textCell(toJson(*row.attributes)) : "",
             textCell(row.event    ? row.event->id
                      : row.answer ? row.answer->eventId
                                   : "")});
        for (const std::optional<float> number :
             {row.ground ? std::optional(row.ground->position.x) : std::nullopt,
              row.ground ? std::optional(row.ground->position.y) : std::nullopt,
              row.ground ? row.ground->speed : std::nullopt})
            cells.push_back(number ? fmt::format("{:.3f}", *number) : "");
        cells.push_back(row.event ? textCell(row.event->snapshot) : "");
        cells.push_back(row.event ? textCell(row.event->clip) : "");
        text_ += join(cells, ",") + '\n';
    }

    std::string take() { return std::move(text_); }

private:
    void add(const Detection &one, const std::string &parent)
    {
        Row row = {one.category.model, &one.category, one.score, &one.box, one.trackId};
        row.attributes = &one.attributes;
        row.ground = one.ground;
        if (!one.keypoints.empty())
            row.keypoints = jsonListOf(one.keypoints, [](const Keypoint &point) {
                return fmt::format("[{},{},{:.6f}]", roundedPixels(point.position.x),
                                   roundedPixels(point.position.y), point.score);
            });
        if (one.mask || !one.corners.empty())
            row.polygons = jsonListOf(one.mask ? one.polygons : std::vector<Polygon>{one.corners},
                                      polygonAsJson);
        const std::string index = std::to_string(rows_);
        add(row, parent);
        if (one.children)
            add(*one.children, index);
    }

    /* The cells that all rows of the frame have in common. */
    std::string start_;
    std::string middle_;
    std::string tags_;
    size_t rows_ = 0;
    std::string text_;
};

} // namespace

bool isCsvName(std::string_view destination)
{
    return toLower(destination).ends_with(".csv");
}

bool isWholeCsvRow(std::string_view line)
{
    bool quoted = false;
    ptrdiff_t commas = 0;
    for (const char c : line) {
        quoted = quoted != (c == '"');
        commas += c == ',' && !quoted ? 1 : 0;
    }
    return !quoted && commas >= std::ranges::count(kCsvHeader, ',');
}

std::string predictionsAsCsv(const FrameResults &results)
{
    RowWriter writer(results);
    writer.add(results, "");
    if (!results.attributes.empty())
        writer.add({.attributes = &results.attributes}, "");
    return writer.take();
}

std::string eventsAsCsv(const FrameResults &results)
{
    RowWriter writer(results);
    for (const Event &event : results.events) {
        std::vector<std::string> texts;
        texts.reserve(event.texts.size());
        for (const Text &one : event.texts)
            texts.push_back(one.text);
        writer.add({.model = event.category.model,
                    .category = event.hasObject() ? &event.category : nullptr,
                    .box = event.hasObject() ? &event.box : nullptr,
                    .trackId = event.trackId,
                    .values = event.type > EventType::Custom ? detailsAsJson(event) : "",
                    .event = &event,
                    .text = join(texts, " "),
                    .attributes = &event.attributes,
                    .ground = event.ground},
                   "");
    }
    for (const EventAnswer &answer : results.answers) {
        const Attributes error(answer.error.empty() ? 0 : 1, {"error", answer.error});
        writer.add(
            {.model = answer.model, .text = answer.text, .attributes = &error, .answer = &answer},
            "");
    }
    return writer.take();
}

} // namespace nnpipe
