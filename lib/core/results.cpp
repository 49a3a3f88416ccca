#include "core/results.h"

#include <algorithm>
#include <atomic>
#include <limits>

namespace nnpipe {

namespace {

template <typename Map>
void moveMap(std::shared_ptr<const Map> &map, const Transform &transform)
{
    auto moved = std::make_shared<Map>(*map);
    moved->extent = transform.apply(map->extent);
    moved->seen = transform.apply(map->seen);
    map = std::move(moved);
}

void movePoints(Polygon &polygon, const Transform &transform)
{
    for (Point &point : polygon)
        point = transform.apply(point);
}

template <typename Map, typename Cell>
void turnMap(std::shared_ptr<const Map> &map, std::vector<Cell> Map::*cells,
             const Orientation &orientation, Size frame)
{
    auto turned = std::make_shared<Map>(*map);
    (*turned).*cells = orientation.apply((*map).*cells, map->size);
    turned->size = orientation.apply(map->size);
    turned->extent = orientation.apply(map->extent, frame);
    turned->seen = orientation.apply(map->seen, frame);
    map = std::move(turned);
}

template <typename T>
void append(std::vector<T> &list, std::vector<T> &more)
{
    std::ranges::move(more, std::back_inserter(list));
}

template <typename T>
void merge(std::optional<std::vector<T>> &list, std::optional<std::vector<T>> &more, float T::*rank)
{
    if (!list) {
        list = std::move(more);
    } else if (more) {
        append(*list, *more);
        std::ranges::stable_sort(*list, std::greater(), rank);
    }
}

/* The finaliser of SplitMix64. */
uint64_t scrambled(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
}

} // namespace

uint64_t deriveObjectId(unsigned stage, uint64_t parent, uint64_t number)
{
    return scrambled(scrambled(scrambled(stage + 1) + parent) + number);
}

uint64_t externalObjectId(uint64_t trackId)
{
    constexpr unsigned kNoStage = std::numeric_limits<unsigned>::max() - 1;
    /* The plugin and the library each have a counter, and its address tells them apart. */
    static std::atomic<uint64_t> given = 0;
    return trackId ? deriveObjectId(kNoStage, 0, trackId)
                   : deriveObjectId(kNoStage, reinterpret_cast<uintptr_t>(&given), given++);
}

void Detection::move(const Transform &transform)
{
    box = transform.apply(box);
    if (observedBox)
        observedBox = transform.apply(*observedBox);
    for (Keypoint &keypoint : keypoints)
        keypoint.position = transform.apply(keypoint.position);
    movePoints(corners, transform);
    movePoints(trail, transform);
    for (Polygon &polygon : polygons)
        movePoints(polygon, transform);
    if (mask)
        moveMap(mask, transform);
    if (children) {
        auto moved = std::make_shared<Predictions>(*children);
        moved->move(transform);
        children = std::move(moved);
    }
}

void Detection::turn(const Orientation &orientation, Size frame)
{
    const auto turnPoints = [&](Polygon &polygon) {
        for (Point &point : polygon)
            point = orientation.apply(point, frame);
    };
    box = orientation.apply(box, frame);
    if (observedBox)
        observedBox = orientation.apply(*observedBox, frame);
    for (Keypoint &keypoint : keypoints)
        keypoint.position = orientation.apply(keypoint.position, frame);
    turnPoints(corners);
    turnPoints(trail);
    std::ranges::for_each(polygons, turnPoints);
    if (mask)
        turnMap(mask, &ClassMap::ids, orientation, frame);
    if (children) {
        auto turned = std::make_shared<Predictions>(*children);
        turned->turn(orientation, frame);
        children = std::move(turned);
    }
}

void Predictions::turn(const Orientation &orientation, Size frame)
{
    const auto turnOne = [&](Detection &detection) { detection.turn(orientation, frame); };
    if (detections)
        std::ranges::for_each(*detections, turnOne);
    std::ranges::for_each(overLimit, turnOne);
    std::ranges::for_each(excluded, turnOne);
    for (auto &map : classMaps)
        turnMap(map, &ClassMap::ids, orientation, frame);
    for (auto &map : depthMaps)
        turnMap(map, &DepthMap::values, orientation, frame);
    for (std::vector<RawOutput> *outputs : {&tensors, &keptTensors}) {
        for (RawOutput &output : *outputs) {
            output.extent = orientation.apply(output.extent, frame);
            output.seen = orientation.apply(output.seen, frame);
        }
    }
}

void Predictions::refill(size_t count)
{
    if (!detections || detections->size() >= count)
        return;
    const auto end = overLimit.begin() +
                     static_cast<ptrdiff_t>(std::min(count - detections->size(), overLimit.size()));
    std::move(overLimit.begin(), end, std::back_inserter(*detections));
    overLimit.erase(overLimit.begin(), end);
}

void Predictions::add(Predictions more)
{
    merge(detections, more.detections, &Detection::score);
    merge(classifications, more.classifications, &Classification::score);
    merge(segments, more.segments, &Segment::share);
    merge(texts, more.texts, &Text::score);
    append(overLimit, more.overLimit);
    append(excluded, more.excluded);
    append(classMaps, more.classMaps);
    append(depthMaps, more.depthMaps);
    append(embeddings, more.embeddings);
    append(tensors, more.tensors);
    append(keptTensors, more.keptTensors);
}

void Predictions::move(const Transform &transform)
{
    if (detections) {
        for (Detection &detection : *detections)
            detection.move(transform);
    }
    for (std::vector<Detection> *unreported : {&overLimit, &excluded}) {
        for (Detection &detection : *unreported)
            detection.move(transform);
    }
    for (auto &map : classMaps)
        moveMap(map, transform);
    for (auto &map : depthMaps)
        moveMap(map, transform);
    for (std::vector<RawOutput> *outputs : {&tensors, &keptTensors}) {
        for (RawOutput &output : *outputs) {
            output.extent = transform.apply(output.extent);
            output.seen = transform.apply(output.seen);
        }
    }
}

FrameResults FrameResults::movedTo(Size newFrame, const Box &place) const
{
    FrameResults moved = *this;
    moved.frame = newFrame;
    if (place == Box::of(frame))
        return moved;
    const Transform transform = Transform::between(Box::of(frame), place);
    moved.move(transform);
    for (ZoneCounts &counts : moved.zoneCounts)
        movePoints(counts.points, transform);
    for (Detection &detection : moved.withdrawn)
        detection.move(transform);
    for (Event &event : moved.events)
        event.box = transform.apply(event.box);
    for (PlacedCoverage &examined : moved.coverages)
        examined.place = transform.apply(examined.place);
    return moved;
}

} // namespace nnpipe
