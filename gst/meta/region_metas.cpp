#include "gst/meta/region_metas.h"

#include <map>
#include <set>

#include <gst/video/video.h>

#include "core/labels.h"
#include "gst/common/handles.h"

namespace nnpipe {

namespace {

using Region = GstVideoRegionOfInterestMeta;

/* The id is what marks a region as ours, since some scalers keep no parameters. */
constexpr int kFirstOwnId = 1 << 30;
/* For others' regions that have no id, or the same as another. */
constexpr int kFirstLentId = 1 << 29;

std::vector<Region *> othersRegions(GstBuffer *buffer)
{
    std::vector<Region *> regions;
    gpointer state = nullptr;
    while (GstMeta *meta = gst_buffer_iterate_meta_filtered(
               buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
        auto *region = reinterpret_cast<Region *>(meta);
        if (isOthersRegion(*region))
            regions.push_back(region);
    }
    return regions;
}

void removeOwnRegions(GstBuffer *buffer)
{
    gst_buffer_foreach_meta(
        buffer,
        [](GstBuffer *, GstMeta **meta, gpointer) -> gboolean {
            if ((*meta)->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE &&
                reinterpret_cast<Region *>(*meta)->id >= kFirstOwnId)
                *meta = nullptr;
            return TRUE;
        },
        nullptr);
}

StructurePtr parameterOf(const char *name, const Category &category, float score)
{
    const StringPtr model(g_utf8_make_valid(category.model.c_str(), -1));
    return StructurePtr(gst_structure_new(
        name, "label", G_TYPE_STRING, g_quark_to_string(quarkOf(category)), "label_id", G_TYPE_INT,
        category.classId, "confidence", G_TYPE_DOUBLE, static_cast<double>(score), "model",
        G_TYPE_STRING, model.get(), nullptr));
}

StructurePtr parameterOf(const Text &text)
{
    const StringPtr model(g_utf8_make_valid(text.model.c_str(), -1));
    return StructurePtr(gst_structure_new(
        "text", "text", G_TYPE_STRING, text.text.c_str(), "confidence", G_TYPE_DOUBLE,
        static_cast<double>(text.score), "model", G_TYPE_STRING, model.get(), nullptr));
}

void addOnce(Region &region, StructurePtr parameter)
{
    for (const GList *item = region.params; item; item = item->next) {
        if (gst_structure_is_equal(GST_STRUCTURE(item->data), parameter.get()))
            return;
    }
    gst_video_region_of_interest_meta_add_param(&region, parameter.release());
}

class RegionWriter
{
public:
    RegionWriter(GstBuffer *buffer, const PixelMapper &pixels) : buffer_(buffer), pixels_(pixels)
    {
        for (Region *region : othersRegions(buffer))
            others_.emplace(region->id, region);
    }

    void write(const Predictions &predictions, int parent)
    {
        for (size_t i = 0; predictions.detections && i < predictions.detections->size(); i++) {
            const Detection &detection = (*predictions.detections)[i];
            const auto adopted = others_.find(detection.regionId);
            Region *region = detection.regionId && adopted != others_.end()
                                 ? adopted->second
                                 : add(detection, parent);
            if (!region || !detection.children)
                continue;
            const auto &classes = detection.children->classifications;
            for (size_t k = 0; classes && k < classes->size(); k++)
                addOnce(*region,
                        parameterOf("classification", (*classes)[k].category, (*classes)[k].score));
            const auto &texts = detection.children->texts;
            for (size_t k = 0; texts && k < texts->size(); k++)
                addOnce(*region, parameterOf((*texts)[k]));
            write(*detection.children, region->id);
        }
    }

private:
    Region *add(const Detection &detection, int parent)
    {
        const Rect rect = pixels_.rectOf(detection.box);
        if (rect.empty())
            return nullptr;
        Region *region = gst_buffer_add_video_region_of_interest_meta_id(
            buffer_, quarkOf(detection.category), rect.x, rect.y, rect.width, rect.height);
        region->id = nextId_++;
        region->parent_id = parent;
        StructurePtr parameter = parameterOf("detection", detection.category, detection.score);
        if (detection.trackId)
            gst_structure_set(parameter.get(), "track_id", G_TYPE_UINT64, detection.trackId,
                              nullptr);
        gst_video_region_of_interest_meta_add_param(region, parameter.release());
        return region;
    }

    GstBuffer *buffer_;
    const PixelMapper &pixels_;
    std::map<int, Region *> others_;
    int nextId_ = kFirstOwnId;
};

void collectRegionIds(const Predictions &predictions, std::set<int> &ids)
{
    for (size_t i = 0; predictions.detections && i < predictions.detections->size(); i++) {
        const Detection &detection = (*predictions.detections)[i];
        if (detection.regionId)
            ids.insert(detection.regionId);
        if (detection.children)
            collectRegionIds(*detection.children, ids);
    }
}

/* Bindings choose a number's type by its value, so any will do. */
template <typename T>
T numberIn(const GstStructure *parameter, const char *field, T otherwise)
{
    const GValue *given = parameter ? gst_structure_get_value(parameter, field) : nullptr;
    GValue number = G_VALUE_INIT;
    g_value_init(&number, std::is_integral_v<T> ? G_TYPE_INT64 : G_TYPE_DOUBLE);
    if (!given || !g_value_transform(given, &number))
        return otherwise;
    if constexpr (std::is_integral_v<T>)
        return static_cast<T>(g_value_get_int64(&number));
    else
        return std::isfinite(g_value_get_double(&number)) ? g_value_get_double(&number) : otherwise;
}

Detection detectionOf(Region &region, Size frame)
{
    const GstStructure *parameter =
        gst_video_region_of_interest_meta_get_param(&region, "detection");
    const StringPtr label(
        g_utf8_make_valid(region.roi_type ? g_quark_to_string(region.roi_type) : "", -1));
    Detection detection = {
        {kApplicationModel, numberIn(parameter, "label_id", 0), label.get()},
        static_cast<float>(std::clamp(numberIn(parameter, "confidence", 1.0), 0.0, 1.0)),
        boxOfRegion(region).intersected(Box::of(frame))};
    detection.trackId = numberIn(parameter, "track_id", uint64_t{0});
    detection.objectId = externalObjectId(detection.trackId);
    detection.regionId = region.id;
    return detection;
}

} // namespace

bool isOthersRegion(const GstVideoRegionOfInterestMeta &region)
{
    return region.id < kFirstOwnId;
}

std::optional<int> classOfRegion(GstVideoRegionOfInterestMeta &region)
{
    const int id =
        numberIn(gst_video_region_of_interest_meta_get_param(&region, "detection"), "label_id", -1);
    return id < 0 ? std::nullopt : std::optional(id);
}

/* The fields are unsigned, so a box that begins outside the frame arrives wrapped around. */
Box boxOfRegion(const GstVideoRegionOfInterestMeta &region)
{
    const auto x = static_cast<float>(static_cast<int>(region.x));
    const auto y = static_cast<float>(static_cast<int>(region.y));
    return {x, y, x + static_cast<float>(region.w), y + static_cast<float>(region.h)};
}

void writeRegions(GstBuffer *buffer, const Predictions &predictions, const PixelMapper &pixels)
{
    removeOwnRegions(buffer);
    RegionWriter(buffer, pixels).write(predictions, 0);
}

std::vector<Detection> readRegions(GstBuffer *buffer, Size frame, const Labels *labels)
{
    std::vector<Detection> found;
    for (Region *region : othersRegions(buffer)) {
        const Detection &detection = found.emplace_back(detectionOf(*region, frame));
        const int id = classOfRegion(*region).value_or(-1);
        if (labels && id >= 0 && id < std::ssize(labels->names) &&
            std::ranges::count(labels->names, detection.category.label) == 0)
            found.emplace_back(Detection(detection)).category.label = labels->names[id];
    }
    return found;
}

bool adoptRegions(GstBuffer *buffer, FrameResults &results)
{
    const std::vector<Region *> regions = othersRegions(buffer);
    if (regions.empty())
        return false;
    std::set<int> known;
    collectRegionIds(results, known);

    std::set<int> seen = {0};
    int lent = std::max(kFirstLentId, std::ranges::max(regions, {}, &Region::id)->id);
    std::vector<Detection> adopted;
    for (Region *region : regions) {
        if (!seen.insert(region->id).second)
            region->id = ++lent;
        Detection detection = detectionOf(*region, results.frame);
        if (known.contains(region->id) || detection.box.empty())
            continue;
        results.tracked |= detection.trackId != 0;
        adopted.push_back(std::move(detection));
    }
    std::ranges::stable_sort(adopted, std::greater(), &Detection::score);
    results.add({.detections = std::move(adopted)});
    results.external = true;
    results.partial = false;
    return true;
}

} // namespace nnpipe
