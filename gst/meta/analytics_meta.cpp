#include "gst/meta/analytics_meta.h"

#ifdef NNPIPE_HAVE_ANALYTICS

#include <gst/analytics/analytics.h>
#include <gst/video/video.h>

#include "gst/common/handles.h"

namespace nnpipe {

namespace {

using Entry = std::optional<guint>;

[[maybe_unused]] constexpr GstVideoFormat kGray16 =
    G_BYTE_ORDER == G_LITTLE_ENDIAN ? GST_VIDEO_FORMAT_GRAY16_LE : GST_VIDEO_FORMAT_GRAY16_BE;

class AnalyticsWriter
{
public:
    AnalyticsWriter(GstBuffer *buffer, const PixelMapper &pixels) : buffer_(buffer), pixels_(pixels)
    {
    }

    void write(const Predictions &predictions, Entry parent)
    {
        if (predictions.classifications)
            relate(GST_ANALYTICS_REL_TYPE_RELATE_TO, parent,
                   addClasses(*predictions.classifications));
        for (const auto &map : predictions.classMaps)
            relate(GST_ANALYTICS_REL_TYPE_RELATE_TO, parent, addClassMap(*map, predictions));
        for (size_t i = 0; predictions.detections && i < predictions.detections->size(); i++) {
            const Entry own = addDetection((*predictions.detections)[i]);
            relate(GST_ANALYTICS_REL_TYPE_CONTAIN, parent, own);
            relate(GST_ANALYTICS_REL_TYPE_IS_PART_OF, own, parent);
        }
    }

private:
    /* A frame with nothing in it gets no meta. */
    GstAnalyticsRelationMeta *meta()
    {
        GstAnalyticsRelationMeta *present = gst_buffer_get_analytics_relation_meta(buffer_);
        return present ? present : gst_buffer_add_analytics_relation_meta(buffer_);
    }

    void relate(GstAnalyticsRelTypes type, Entry from, Entry to)
    {
        if (from && to)
            gst_analytics_relation_meta_set_relation(meta(), type, *from, *to);
    }

    Entry addDetection(const Detection &detection)
    {
        const Rect rect = pixels_.rectOf(detection.box);
        GstAnalyticsODMtd own;
        if (rect.empty() || !gst_analytics_relation_meta_add_od_mtd(
                                meta(), quarkOf(detection.category), rect.x, rect.y, rect.width,
                                rect.height, detection.score, &own))
            return {};

        GstAnalyticsTrackingMtd track;
        if (detection.trackId && gst_analytics_relation_meta_add_tracking_mtd(
                                     meta(), detection.trackId, GST_BUFFER_PTS(buffer_), &track))
            relate(GST_ANALYTICS_REL_TYPE_RELATE_TO, own.id, track.id);
        if (detection.mask) {
            const Entry mask =
                addMask(*detection.mask, {static_cast<guint>(detection.category.classId)}, true);
            relate(GST_ANALYTICS_REL_TYPE_RELATE_TO, own.id, mask);
            relate(GST_ANALYTICS_REL_TYPE_RELATE_TO, mask, own.id);
        }
        if (detection.children)
            write(*detection.children, own.id);
        return own.id;
    }

    Entry addClasses(const std::vector<Classification> &classes)
    {
        std::vector<gfloat> scores;
        std::vector<GQuark> names;
        for (const Classification &one : classes) {
            scores.push_back(one.score);
            names.push_back(quarkOf(one.category));
        }
        GstAnalyticsClsMtd own;
        return !classes.empty() && gst_analytics_relation_meta_add_cls_mtd(
                                       meta(), classes.size(), scores.data(), names.data(), &own)
                   ? Entry(own.id)
                   : Entry();
    }

    /* The nth region of the mask is the nth class. */
    Entry addClassMap(const ClassMap &map, const Predictions &predictions)
    {
        std::vector<guint> ids;
        std::vector<Classification> classes;
        for (const Segment &segment : predictions.segments.value_or(std::vector<Segment>())) {
            if (segment.category.model == map.model) {
                ids.push_back(segment.category.classId);
                classes.push_back({segment.category, segment.share});
            }
        }
        const Entry mask = addMask(map, std::move(ids), false);
#if GST_CHECK_VERSION(1, 26, 0)
        relate(GST_ANALYTICS_REL_TYPE_N_TO_N, mask, addClasses(classes));
#endif
        return mask;
    }

#if GST_CHECK_VERSION(1, 26, 0)
    /* Of the cells that are picture, and not padding. */
    Entry addMask(const ClassMap &map, std::vector<guint> ids, bool instance)
    {
        const Rect cells =
            PixelMapper{Transform::between(map.extent, Box::of(map.size)), map.size}.rectOf(
                map.seen);
        const Rect place = pixels_.rectOf(map.seen);
        if (cells.empty() || place.empty() || ids.empty())
            return {};

        const bool wide = std::ranges::max(map.ids) > G_MAXUINT8;
        const GstVideoFormat format = wide ? kGray16 : GST_VIDEO_FORMAT_GRAY8;
        GstVideoInfo info;
        gst_video_info_set_format(&info, format, cells.width, cells.height);
        auto *bytes = static_cast<uint8_t *>(g_malloc0(info.size));
        BufferPtr mask(gst_buffer_new_wrapped(bytes, info.size));
        for (int y = 0; y < cells.height; y++, bytes += info.stride[0]) {
            const uint16_t *row = &map.ids[(cells.y + y) * map.size.width + cells.x];
            if (wide)
                std::copy_n(row, cells.width, reinterpret_cast<uint16_t *>(bytes));
            else
                std::copy_n(row, cells.width, bytes);
        }
        gst_buffer_add_video_meta(mask.get(), GST_VIDEO_FRAME_FLAG_NONE, format, cells.width,
                                  cells.height);

        GstAnalyticsSegmentationMtd own;
        return gst_analytics_relation_meta_add_segmentation_mtd(
                   meta(), mask.release(),
                   instance ? GST_SEGMENTATION_TYPE_INSTANCE : GST_SEGMENTATION_TYPE_SEMANTIC,
                   ids.size(), ids.data(), place.x, place.y, place.width, place.height, &own)
                   ? Entry(own.id)
                   : Entry();
    }
#else
    static Entry addMask(const ClassMap &, const std::vector<guint> &, bool)
    {
        return {};
    }
#endif

    GstBuffer *buffer_;
    const PixelMapper &pixels_;
};

size_t entriesOn(GstBuffer *buffer)
{
    GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(buffer);
    return meta ? gst_analytics_relation_get_length(meta) : 0;
}

} // namespace

size_t writeAnalytics(GstBuffer *buffer, const Predictions &predictions, const PixelMapper &pixels,
                      size_t earlier, bool last)
{
    const size_t present = entriesOn(buffer);
    const bool allOurs = present == earlier || present == 0;
    if (allOurs && present > 0)
        gst_buffer_remove_meta(buffer,
                               gst_buffer_get_meta(buffer, GST_ANALYTICS_RELATION_META_API_TYPE));
    if (allOurs || last)
        AnalyticsWriter(buffer, pixels).write(predictions, {});
    return allOurs ? entriesOn(buffer) : 0;
}

} // namespace nnpipe

#else

size_t nnpipe::writeAnalytics(GstBuffer *, const Predictions &, const PixelMapper &, size_t, bool)
{
    return 0;
}

#endif
