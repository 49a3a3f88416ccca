#include "core/results.h"

namespace nnpipe {

namespace {

template <typename Map>
void move(std::shared_ptr<const Map> &map, const Transform &transform)
{
    auto moved = std::make_shared<Map>(*map);
    moved->extent = transform.apply(map->extent);
    moved->seen = transform.apply(map->seen);
    map = std::move(moved);
}

void move(Polygon &polygon, const Transform &transform)
{
    for (Point &point : polygon)
        point = transform.apply(point);
}

void move(Detection &detection, const Transform &transform)
{
    detection.box = transform.apply(detection.box);
    for (Keypoint &keypoint : detection.keypoints)
        keypoint.position = transform.apply(keypoint.position);
    move(detection.corners, transform);
    for (Polygon &polygon : detection.polygons)
        move(polygon, transform);
    if (detection.mask)
        move(detection.mask, transform);
}

} // namespace

Results Results::movedTo(Size newFrame, const Box &place) const
{
    Results moved = *this;
    moved.frame = newFrame;
    if (place == Box::of(frame))
        return moved;

    const Transform transform = Transform::between(Box::of(frame), place);
    if (moved.detections) {
        for (Detection &detection : *moved.detections)
            move(detection, transform);
    }
    for (auto &map : moved.classMaps)
        move(map, transform);
    for (auto &map : moved.depthMaps)
        move(map, transform);
    return moved;
}

} // namespace nnpipe
