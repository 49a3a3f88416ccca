#include <algorithm>

#include "gst/api/tree.h"

namespace nnpipe::api {
namespace {

template <typename Item>
const float *numbersOf(const std::vector<Item> &items, guint *length)
{
    static_assert(sizeof(Point) == 2 * sizeof(float) && sizeof(Keypoint) == 3 * sizeof(float));
    give(length, items.size() * (sizeof(Item) / sizeof(float)));
    return reinterpret_cast<const float *>(items.data());
}

void setKeypoints(Detection &detection, std::span<const float> values) noexcept
{
    std::vector<Keypoint> keypoints;
    for (size_t i = 0; i < values.size(); i += 3)
        keypoints.push_back({{values[i], values[i + 1]}, values[i + 2]});
    detection.skeleton = std::make_shared<const Skeleton>(usualSkeleton(keypoints.size()));
    detection.keypoints = std::move(keypoints);
}

std::shared_ptr<const ClassMap> maskOf(const Detection &detection, std::span<const uint8_t> cells,
                                       int columns) noexcept
{
    const auto own = static_cast<uint16_t>(detection.category.classId);
    const auto background = static_cast<uint16_t>(own == 0 ? 1 : 0);
    auto mask = std::make_shared<ClassMap>(Size{columns, static_cast<int>(cells.size()) / columns},
                                           std::vector<uint16_t>(cells.size()), detection.box,
                                           detection.box, background, kApplicationModel);
    std::ranges::transform(cells, mask->ids.begin(),
                           [&](uint8_t cell) { return cell ? own : background; });
    return mask;
}

} // namespace
} // namespace nnpipe::api

G_DEFINE_BOXED_TYPE(NnpipeDetection, nnpipe_detection, nnpipe_detection_ref, nnpipe_detection_unref)

NnpipeDetection *nnpipe_detection_ref(NnpipeDetection *detection)
{
    return nnpipe::api::ref(detection);
}

void nnpipe_detection_unref(NnpipeDetection *detection)
{
    nnpipe::api::unref(detection);
}

const gchar *nnpipe_detection_get_model(NnpipeDetection *detection)
{
    g_return_val_if_fail(detection, nullptr);
    return detection->detection.category.model.c_str();
}

const gchar *nnpipe_detection_get_label(NnpipeDetection *detection)
{
    g_return_val_if_fail(detection, nullptr);
    return detection->detection.category.label.c_str();
}

gint nnpipe_detection_get_class_id(NnpipeDetection *detection)
{
    g_return_val_if_fail(detection, 0);
    return detection->detection.category.classId;
}

gfloat nnpipe_detection_get_score(NnpipeDetection *detection)
{
    g_return_val_if_fail(detection, 0);
    return detection->detection.score;
}

void nnpipe_detection_get_box(NnpipeDetection *detection, gfloat *x1, gfloat *y1, gfloat *x2,
                              gfloat *y2)
{
    g_return_if_fail(detection);
    nnpipe::api::give(detection->detection.box, x1, y1, x2, y2);
}

guint64 nnpipe_detection_get_track_id(NnpipeDetection *detection)
{
    g_return_val_if_fail(detection, 0);
    return detection->detection.trackId;
}

gboolean nnpipe_detection_get_ground(NnpipeDetection *detection, gfloat *x, gfloat *y,
                                     gfloat *speed)
{
    g_return_val_if_fail(detection, FALSE);
    const nnpipe::GroundPosition ground =
        detection->detection.ground.value_or(nnpipe::GroundPosition());
    nnpipe::api::give(x, ground.position.x);
    nnpipe::api::give(y, ground.position.y);
    nnpipe::api::give(speed, ground.speed.value_or(-1));
    return detection->detection.ground.has_value();
}

void nnpipe_detection_set_track_id(NnpipeDetection *detection, guint64 track_id)
{
    g_return_if_fail(detection);
    detection->detection.trackId = track_id;
    detection->detection.objectId = nnpipe::externalObjectId(track_id);
    detection->tree->frame().tracked |= track_id != 0;
}

const gfloat *nnpipe_detection_get_keypoints(NnpipeDetection *detection, guint *length)
{
    g_return_val_if_fail(detection, nullptr);
    return nnpipe::api::numbersOf(detection->detection.keypoints, length);
}

void nnpipe_detection_set_keypoints(NnpipeDetection *detection, const gfloat *values, guint length)
{
    g_return_if_fail(detection && (values || length == 0) && length % 3 == 0);
    nnpipe::api::setKeypoints(detection->detection, {values, length});
}

const gfloat *nnpipe_detection_get_corners(NnpipeDetection *detection, guint *length)
{
    g_return_val_if_fail(detection, nullptr);
    return nnpipe::api::numbersOf(detection->detection.corners, length);
}

const gfloat *nnpipe_detection_get_polygon(NnpipeDetection *detection, guint index, guint *length)
{
    g_return_val_if_fail(detection, nullptr);
    const std::vector<nnpipe::Polygon> &polygons = detection->detection.polygons;
    nnpipe::api::give(length, 0);
    return index < polygons.size() ? nnpipe::api::numbersOf(polygons[index], length) : nullptr;
}

guint nnpipe_detection_get_n_polygons(NnpipeDetection *detection)
{
    g_return_val_if_fail(detection, 0);
    return detection->detection.polygons.size();
}

NnpipeArray *nnpipe_detection_get_mask(NnpipeDetection *detection)
{
    g_return_val_if_fail(detection, nullptr);
    return detection->mask;
}

void nnpipe_detection_set_mask(NnpipeDetection *detection, const guint8 *cells, guint length,
                               guint columns)
{
    g_return_if_fail(detection && cells && length > 0 && length <= G_MAXINT);
    g_return_if_fail(columns > 0 && length % columns == 0);
    detection->tree->setMask(*detection, nnpipe::api::maskOf(detection->detection, {cells, length},
                                                             static_cast<int>(columns)));
}

NnpipeResults *nnpipe_detection_get_results(NnpipeDetection *detection)
{
    g_return_val_if_fail(detection, nullptr);
    return detection->children;
}

NnpipeDetection *nnpipe_detection_get_parent(NnpipeDetection *detection)
{
    g_return_val_if_fail(detection, nullptr);
    return detection->parent;
}
