#include "gst/meta/region_watch.h"

#include <cmath>
#include <map>
#include <mutex>

#include <gst/video/gstvideoaggregator.h>
#include <gst/video/gstvideofilter.h>

#include "gst/common/bin_elements.h"
#include "gst/meta/region_metas.h"
#include "gst/meta/scalers.h"

namespace nnpipe {

namespace {

using RegionMeta = GstVideoRegionOfInterestMeta;

/* One for each lost kind. It has no tags, so the elements that follow keep it. */
constexpr const char *kLostRegionMeta = "GstNnpipeLostRegionMeta";

std::vector<RegionMeta *> regionMetasOf(GstBuffer *buffer)
{
    std::vector<RegionMeta *> regions;
    gpointer state = nullptr;
    while (GstMeta *meta = gst_buffer_iterate_meta_filtered(
               buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE))
        regions.push_back(reinterpret_cast<RegionMeta *>(meta));
    return regions;
}

GstBuffer *writableBufferOf(GstPadProbeInfo *probe)
{
    return static_cast<GstBuffer *>(probe->data =
                                        gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(probe)));
}

/* Both of its probes run on the streaming thread. */
class ScalerWatch
{
public:
    explicit ScalerWatch(GstElement *element) : scaler_(GST_VIDEO_FILTER_CAST(element)) {}

    void seeInput(GstBuffer *buffer)
    {
        regions_.clear();
        if (gst_base_transform_is_passthrough(&scaler_->element))
            return;
        for (const RegionMeta *region : regionMetasOf(buffer))
            regions_.push_back(boxOfRegion(*region));
    }

    /* The scaler keeps the order of the metas. Any that follow them were added after it. */
    void seeOutput(GstPadProbeInfo *probe)
    {
        if (regions_.empty())
            return;
        const Box input = Box::of(Size{scaler_->in_info.width, scaler_->in_info.height});
        const Box picture =
            Box::of(BorderingScalers::is(GST_ELEMENT_CAST(scaler_))
                        ? BorderingScalers::pictureOf({&scaler_->in_info, &scaler_->out_info})
                        : Rect{0, 0, scaler_->out_info.width, scaler_->out_info.height});
        const std::vector<RegionMeta *> metas = regionMetasOf(writableBufferOf(probe));
        for (size_t i = 0; i < std::min(metas.size(), regions_.size()); i++) {
            RegionMeta &meta = *metas[i];
            const Box inside = regions_[i].intersected(input);
            const Box placed =
                inside.empty() ? Box() : Transform::between(input, picture).apply(inside);
            meta.x = static_cast<guint>(std::floor(placed.x1));
            meta.y = static_cast<guint>(std::floor(placed.y1));
            meta.w = static_cast<guint>(std::ceil(placed.x2)) - meta.x;
            meta.h = static_cast<guint>(std::ceil(placed.y2)) - meta.y;
        }
        regions_.clear();
    }

private:
    GstVideoFilter *scaler_;
    /* Those of the frame that is being scaled. */
    std::vector<Box> regions_;
};

/* Gives a filter's regions their parameters back. Its probes run on the streaming thread. */
class ParameterWatch
{
public:
    explicit ParameterWatch(GstElement *element) : filter_(GST_BASE_TRANSFORM_CAST(element)) {}

    void seeInput(GstBuffer *buffer)
    {
        regions_.clear();
        if (gst_base_transform_is_passthrough(filter_))
            return;
        for (const RegionMeta *region : regionMetasOf(buffer)) {
            Region &kept = regions_.emplace_back(Region{region->roi_type, region->id});
            for (const GList *item = region->params; item; item = item->next)
                kept.parameters.emplace_back(gst_structure_copy(GST_STRUCTURE(item->data)));
        }
    }

    /* The metas keep their order, but a crop leaves some out. */
    void seeOutput(GstPadProbeInfo *probe)
    {
        if (regions_.empty())
            return;
        auto next = regions_.begin();
        for (RegionMeta *meta : regionMetasOf(writableBufferOf(probe))) {
            next = std::find_if(next, regions_.end(), [&](const Region &one) {
                return one.type == meta->roi_type && one.id == meta->id;
            });
            if (next == regions_.end())
                break;
            std::vector<StructurePtr> &parameters = (next++)->parameters;
            if (meta->params)
                continue;
            for (StructurePtr &parameter : parameters)
                gst_video_region_of_interest_meta_add_param(meta, parameter.release());
        }
        regions_.clear();
    }

private:
    struct Region {
        GQuark type;
        int id;
        std::vector<StructurePtr> parameters;
    };

    GstBaseTransform *filter_;
    /* Those of the frame that is in the filter. */
    std::vector<Region> regions_;
};

/* A mixer's output is not of one input frame, so its regions get back only their label's class. */
class ClassWatch
{
public:
    explicit ClassWatch(GstElement *) {}

    void seeInput(GstBuffer *buffer)
    {
        const std::lock_guard lock(mutex_);
        for (RegionMeta *region : regionMetasOf(buffer)) {
            if (const std::optional<int> classId = classOfRegion(*region))
                classes_[region->roi_type] = *classId;
        }
    }

    void seeOutput(GstPadProbeInfo *probe)
    {
        const std::lock_guard lock(mutex_);
        if (classes_.empty())
            return;
        for (RegionMeta *meta : regionMetasOf(writableBufferOf(probe))) {
            if (!meta->params && classes_.contains(meta->roi_type))
                gst_video_region_of_interest_meta_add_param(
                    meta, gst_structure_new("detection", "label_id", G_TYPE_INT,
                                            classes_.at(meta->roi_type), nullptr));
        }
    }

private:
    std::mutex mutex_;
    std::map<GQuark, int> classes_;
};

/* For a filter that is no scaler, and for a mixer, whose inputs each have a thread. */
class LossWatch
{
public:
    explicit LossWatch(GstElement *element) : element_(element) {}

    void seeInput(GstBuffer *buffer)
    {
        constexpr size_t kMostKinds = 256;
        const std::lock_guard lock(mutex_);
        const auto note = [&](const LostRegion &region) {
            if (kinds_.size() < kMostKinds && std::ranges::count(kinds_, region) == 0)
                kinds_.push_back(region);
        };
        if (GST_IS_VIDEO_FILTER(element_))
            kinds_.clear();
        else
            std::ranges::for_each(lostRegionsOf(buffer), note);
        for (RegionMeta *region : regionMetasOf(buffer)) {
            if (isOthersRegion(*region))
                note({GST_OBJECT_NAME(element_),
                      region->roi_type ? g_quark_to_string(region->roi_type) : "",
                      classOfRegion(*region).value_or(0)});
        }
    }

    void seeOutput(GstPadProbeInfo *probe)
    {
        const std::lock_guard lock(mutex_);
        if (kinds_.empty() || hasKept(GST_PAD_PROBE_INFO_BUFFER(probe)))
            return;
        GstBuffer *buffer = writableBufferOf(probe);
        for (const LostRegion &lost : kinds_)
            gst_structure_set(
                gst_custom_meta_get_structure(gst_buffer_add_custom_meta(buffer, kLostRegionMeta)),
                "element", G_TYPE_STRING, lost.element.c_str(), "label", G_TYPE_STRING,
                StringPtr(g_utf8_make_valid(lost.label.c_str(), -1)).get(), "class", G_TYPE_INT,
                lost.classId, nullptr);
    }

private:
    /* A videocrop that only adds a crop meta leaves the regions where they no longer fit. */
    bool hasKept(GstBuffer *output) const
    {
        if (!GST_IS_VIDEO_FILTER(element_) || regionMetasOf(output).empty())
            return false;
        return !isMadeBy(element_, "videocrop") ||
               gst_base_transform_is_passthrough(GST_BASE_TRANSFORM_CAST(element_));
    }

    GstElement *element_;
    /* Guards kinds_. For a filter it has those of one frame, and for a mixer all so far. */
    std::mutex mutex_;
    std::vector<LostRegion> kinds_;
};

template <typename Watch>
void watchInput(GstElement *, GstPad *pad, gpointer watch) noexcept
{
    const auto see = [](GstPad *, GstPadProbeInfo *probe, gpointer own) noexcept {
        static_cast<Watch *>(own)->seeInput(GST_PAD_PROBE_INFO_BUFFER(probe));
        return GST_PAD_PROBE_OK;
    };
    if (GST_PAD_IS_SINK(pad))
        gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, see, watch, nullptr);
}

/* The element owns the watch. */
template <typename Watch>
void attachWatch(GstElement *element)
{
    auto *watch = new (std::nothrow) Watch(element);
    if (!watch)
        return;
    g_signal_connect_data(
        element, "pad-added", G_CALLBACK(watchInput<Watch>), watch,
        [](gpointer own, GClosure *) { delete static_cast<Watch *>(own); }, GConnectFlags());
    const auto watchExisting = [](GstElement *owner, GstPad *pad, gpointer own) -> gboolean {
        watchInput<Watch>(owner, pad, own);
        return TRUE;
    };
    gst_element_foreach_sink_pad(element, watchExisting, watch);
    const auto see = [](GstPad *, GstPadProbeInfo *probe, gpointer own) noexcept {
        static_cast<Watch *>(own)->seeOutput(probe);
        return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(ObjectPtr<GstPad>(gst_element_get_static_pad(element, "src")).get(),
                      GST_PAD_PROBE_TYPE_BUFFER, see, watch, nullptr);
}

/* From 1.28, these put regions in the right place, and drop only those out of view. */
bool movesRegions(GstElement *element)
{
    guint major = 0;
    guint minor = 0;
    guint micro = 0;
    guint nano = 0;
    gst_version(&major, &minor, &micro, &nano);
    return minor >= 28 && (GST_IS_VIDEO_AGGREGATOR(element) || BorderingScalers::canBe(element) ||
                           isMadeBy(element, "videocrop") || isMadeBy(element, "videobox"));
}

void watchElement(GstElement *element)
{
    if (!(GST_IS_VIDEO_FILTER(element) || GST_IS_VIDEO_AGGREGATOR(element)) ||
        !markOnce(element, "nnpipe-region-watch"))
        return;
    if (GST_IS_VIDEO_FILTER(element))
        attachWatch<ParameterWatch>(element);
    else
        attachWatch<ClassWatch>(element);
    if (movesRegions(element))
        return;
    if (BorderingScalers::canBe(element))
        attachWatch<ScalerWatch>(element);
    else
        attachWatch<LossWatch>(element);
}

const GstMetaInfo *lostRegionInfo()
{
    static const GstMetaInfo *const kInfo = [] {
        std::array<const char *, 1> noTags = {nullptr};
        /* The app has the elements built in, and may load the plugin as well. */
        const GstMetaInfo *known = gst_meta_get_info(kLostRegionMeta);
        return known ? known
                     : gst_meta_register_custom(kLostRegionMeta, noTags.data(), nullptr, nullptr,
                                                nullptr);
    }();
    return kInfo;
}

} // namespace

void watchRegions(GstElement *element)
{
    const ObjectPtr<GstObject> pipeline = topLevelOf(element);
    if (GST_IS_BIN(pipeline.get()) && lostRegionInfo() &&
        markOnce(pipeline.get(), "nnpipe-watches-regions"))
        forEachElementFromNowOn(GST_ELEMENT(pipeline.get()), watchElement);
}

std::vector<LostRegion> lostRegionsOf(GstBuffer *frame)
{
    std::vector<LostRegion> lost;
    gpointer state = nullptr;
    while (GstMeta *meta = gst_buffer_iterate_meta_filtered(frame, &state, lostRegionInfo()->api)) {
        const GstStructure *fields =
            gst_custom_meta_get_structure(reinterpret_cast<GstCustomMeta *>(meta));
        LostRegion &region =
            lost.emplace_back(LostRegion{gst_structure_get_string(fields, "element"),
                                         gst_structure_get_string(fields, "label")});
        gst_structure_get_int(fields, "class", &region.classId);
    }
    return lost;
}

} // namespace nnpipe
