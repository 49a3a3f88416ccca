#include "user_code/reply_reader.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <fmt/core.h>

namespace nnpipe::user_code {

namespace {

constexpr int kDeepestNesting = 16;
constexpr double kLargestCoordinate = 1e7;

[[noreturn]] void refuse(const std::string &cause)
{
    throw std::invalid_argument(cause);
}

float numberIn(const Json &value, const char *what)
{
    if (!value.is_number() || !(std::abs(value.get<double>()) <= kLargestCoordinate))
        refuse(fmt::format("{} is not a finite number", what));
    return value.get<float>();
}

std::vector<float> numbersIn(const Json &list, size_t width, const char *what)
{
    std::vector<float> numbers;
    for (const Json &value : list)
        numbers.push_back(numberIn(value, what));
    if (numbers.size() % width != 0)
        refuse(fmt::format("{} does not have {} numbers", what, width));
    return numbers;
}

Category categoryIn(const Json &object)
{
    const float id = numberIn(object.at("class_id"), "a class id");
    if (id < 0 || id > UINT16_MAX)
        refuse(fmt::format("the class id {} is not from 0 to {}", id, UINT16_MAX));
    return {object.at("model"), static_cast<int>(id), object.at("label")};
}

/* Rows of a name, whether the value is text, and that text or the value's JSON. */
Attributes attributesIn(const Json &list)
{
    constexpr ptrdiff_t kMostBrackets = 1000;
    Attributes attributes;
    for (const Json &row : list) {
        const Attribute &added = attributes.emplace_back(row.at(0), row.at(2), row.at(1));
        const auto isBracket = [](char c) { return c == '[' || c == '{'; };
        if (!added.isText && (std::ranges::count_if(added.value, isBracket) > kMostBrackets ||
                              !Json::accept(added.value)))
            refuse(fmt::format("the attribute '{}' is too large, or cannot be JSON", added.name));
    }
    return attributes;
}

template <typename T>
void sortBest(std::vector<T> &list)
{
    std::ranges::stable_sort(list, std::greater(), &T::score);
}

class ReplyReader
{
public:
    /* Boxes are clipped to `bounds`, unless that is empty. */
    ReplyReader(const Message &reply, const std::vector<const Detection *> &listed, Box bounds)
        : reply_(reply), listed_(listed), bounds_(bounds), used_(listed.size()),
          kept_(listed.size())
    {
    }

    /* Replaces the lists that the object has. */
    void readFindings(const Json &object, Predictions &found, int depth = 0)
    {
        if (depth > kDeepestNesting)
            refuse("detections are nested too deeply, or inside themselves");
        if (object.contains("detections")) {
            std::vector<Detection> &list = found.detections.emplace();
            for (const Json &one : object["detections"])
                list.push_back(one.is_number() ? unchanged(one) : readDetection(one, depth));
            std::erase_if(list, [](const Detection &one) { return one.box.empty(); });
            sortBest(list);
        }
        if (object.contains("classifications")) {
            std::vector<Classification> &list = found.classifications.emplace();
            for (const Json &one : object["classifications"])
                list.push_back({categoryIn(one), numberIn(one.at("score"), "a score")});
            sortBest(list);
        }
        if (object.contains("texts")) {
            std::vector<Text> &list = found.texts.emplace();
            for (const Json &one : object["texts"])
                list.push_back(
                    {one.at("model"), one.at("text"), numberIn(one.at("score"), "a score")});
            sortBest(list);
        }
    }

    /* A grid is its width, its height, and where its uint16 cells start. */
    ClassMap gridIn(const Json &row) const
    {
        constexpr int kLongestSide = 16384;
        const Size size = {row.at(0), row.at(1)};
        const size_t start = row.at(2);
        if (std::min(size.width, size.height) < 1 ||
            std::max(size.width, size.height) > kLongestSide)
            refuse(fmt::format("a mask is {}x{}", size.width, size.height));
        const size_t cells = static_cast<size_t>(size.width) * size.height;
        if (start > reply_.arrays.size() || cells > (reply_.arrays.size() - start) / 2)
            refuse("a mask is cut short");
        ClassMap map = {size, std::vector<uint16_t>(cells)};
        std::memcpy(map.ids.data(), reply_.arrays.data() + start, 2 * cells);
        return map;
    }

    Event readEvent(const Json &object) const
    {
        Event event = {.type = EventType::Custom,
                       .place = object.at("name"),
                       .attributes = attributesIn(object.at("attributes"))};
        if (!object.contains("detection"))
            return event;
        const Json &detection = object["detection"];
        event.category = categoryIn(detection);
        event.trackId = detection.at("track_id");
        event.box = clipped(boxIn(detection.at("box")));
        return event;
    }

    /* Those that are gone, or are no longer of their class and in their place. */
    std::vector<Detection> withdrawn() const
    {
        std::vector<Detection> all;
        for (size_t i = 0; i < listed_.size(); i++) {
            if (!kept_[i])
                all.emplace_back(*listed_[i]).children.reset();
        }
        return all;
    }

private:
    static size_t countWithNested(const Detection &detection)
    {
        size_t count = 1;
        const Predictions *nested = detection.children.get();
        for (size_t i = 0; nested && nested->detections && i < nested->detections->size(); i++)
            count += countWithNested((*nested->detections)[i]);
        return count;
    }

    /* A second copy of one detection is a new object. */
    Detection take(size_t index)
    {
        Detection detection = *listed_.at(index);
        if (used_[index]) {
            detection.edit = Edit::Added;
            detection.objectId = detection.trackId = detection.regionId = 0;
        }
        used_[index] = true;
        return detection;
    }

    Detection unchanged(size_t index)
    {
        Detection detection = take(index);
        /* What is nested in it has the numbers that follow its own. */
        std::fill_n(kept_.begin() + static_cast<ptrdiff_t>(index), countWithNested(detection),
                    true);
        return detection;
    }

    static Box boxIn(const Json &row)
    {
        const std::vector<float> edges = numbersIn(row, 4, "a box");
        const Box box = {edges.at(0), edges.at(1), edges.at(2), edges.at(3)};
        if (box.x2 < box.x1 || box.y2 < box.y1)
            refuse(fmt::format("the box {:g}, {:g}, {:g}, {:g} is not x1, y1, x2, y2", box.x1,
                               box.y1, box.x2, box.y2));
        return box;
    }

    Box clipped(const Box &box) const { return bounds_.empty() ? box : box.intersected(bounds_); }

    Detection readDetection(const Json &object, int depth)
    {
        const Detection *original =
            object.contains("index") ? listed_.at(object["index"]) : nullptr;
        Detection detection = original
                                  ? take(object["index"])
                                  : Detection{.objectId = object.value("object_id", uint64_t{0}),
                                              .edit = Edit::Added};
        const Box before = detection.box;
        detection.category = categoryIn(object);
        detection.score = numberIn(object.at("score"), "a score");
        if (const uint64_t id = object.value("track_id", uint64_t{0});
            !original || id != original->trackId)
            detection.trackId = id;
        detection.attributes = attributesIn(object.value("attributes", Json::array()));
        readShapes(object, detection);
        if (detection.edit == Edit::None)
            detection.edit = Edit::Changed;
        if (detection.box != before) {
            detection.observedBox.reset();
            detection.regionId = 0;
        }
        if (original && detection.box == before &&
            detection.category.label == original->category.label &&
            detection.category.classId == original->category.classId)
            kept_[object["index"]] = true;

        if (object.contains("detections") || object.contains("classifications") ||
            object.contains("texts")) {
            Predictions nested = detection.children ? *detection.children : Predictions();
            readFindings(object, nested, depth + 1);
            detection.children = std::make_shared<const Predictions>(std::move(nested));
        }
        return detection;
    }

    void readShapes(const Json &object, Detection &detection) const
    {
        const std::vector<float> corners = numbersIn(object.at("corners"), 8, "an oriented box");
        detection.corners.clear();
        for (size_t i = 0; i < std::min<size_t>(corners.size(), 8); i += 2)
            detection.corners.push_back({corners[i], corners[i + 1]});

        const std::vector<float> points = numbersIn(object.at("keypoints"), 3, "a keypoint");
        if (points.size() != 3 * detection.keypoints.size())
            detection.skeleton = std::make_shared<const Skeleton>(usualSkeleton(points.size() / 3));
        detection.keypoints.clear();
        Polygon places = detection.corners;
        for (size_t i = 0; i < points.size(); i += 3) {
            detection.keypoints.push_back({{points[i], points[i + 1]}, points[i + 2]});
            if (corners.empty())
                places.push_back({points[i], points[i + 1]});
        }

        Box box = boxIn(object.at("box"));
        if (box == Box() && places.empty())
            refuse("a detection has no box");
        /* Points on one line still need a box. */
        if (box == Box())
            box = Box::around(places).grown(Box::around(places).empty() ? 0.5F : 0);
        detection.box = clipped(box);
        if (!object.contains("mask"))
            return;
        detection.polygons.clear();
        detection.mask =
            object["mask"].is_null() ? nullptr : maskOf(object["mask"], detection, box);
    }

    std::shared_ptr<const ClassMap> maskOf(const Json &row, const Detection &detection,
                                           const Box &extent) const
    {
        ClassMap mask = gridIn(row);
        const auto own = static_cast<uint16_t>(detection.category.classId);
        mask.background = own == 0 ? 1 : 0;
        for (uint16_t &cell : mask.ids)
            cell = cell ? own : mask.background;
        mask.extent = extent;
        mask.seen = detection.box;
        mask.model = detection.category.model;
        return std::make_shared<const ClassMap>(std::move(mask));
    }

    const Message &reply_;
    const std::vector<const Detection *> &listed_;
    const Box bounds_;
    std::vector<bool> used_;
    std::vector<bool> kept_;
};

} // namespace

Predictions readDecoded(const Message &reply)
try {
    const std::vector<const Detection *> none;
    ReplyReader reader(reply, none, {});
    Predictions found;
    reader.readFindings(reply.json, found);
    const auto isInFirstPixel = [](const Detection &one) {
        return std::max(one.box.x2, one.box.y2) <= 1.5F && one.box.area() > 0.001F;
    };
    if (found.detections && !found.detections->empty() &&
        std::ranges::all_of(*found.detections, isInFirstPixel))
        refuse("its boxes are fractions, and have to be multiplied by the input's size");
    for (const Json &row : reply.json.value("class_maps", Json::array()))
        found.classMaps.push_back(std::make_shared<const ClassMap>(reader.gridIn(row)));
    return found;
} catch (const Json::exception &) {
    refuse("it has given results that make no sense");
}

void applyScriptReply(const Message &reply, const std::vector<const Detection *> &listed,
                      FrameResults &results)
try {
    const Json &object = reply.json;
    ReplyReader reader(reply, listed, Box::of(results.frame));
    Predictions changed;
    reader.readFindings(object, changed);
    std::vector<Event> events;
    for (const Json &one : object.value("events", Json::array()))
        events.push_back(reader.readEvent(one));
    if (object.contains("attributes"))
        results.attributes = attributesIn(object["attributes"]);

    std::ranges::move(events, std::back_inserter(results.events));
    if (changed.detections) {
        std::ranges::move(reader.withdrawn(), std::back_inserter(results.withdrawn));
        results.detections = std::move(changed.detections);
    }
    if (changed.classifications)
        results.classifications = std::move(changed.classifications);
    if (changed.texts)
        results.texts = std::move(changed.texts);
} catch (const Json::exception &) {
    refuse("it has given results that make no sense");
}

} // namespace nnpipe::user_code
