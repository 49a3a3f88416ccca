#include "gst/source/picture_watch.h"

#include <array>
#include <atomic>
#include <new>

#include <fmt/core.h>
#include <gst/video/video.h>

#include "gst/common/bin_elements.h"
#include "gst/source/upstream.h"
#include "integrity/picture_scan.h"

namespace nnpipe {

namespace {

constexpr const char *kWatchKey = "nnpipe-picture-watch";
constexpr const char *kOrientationMeta = "GstNnpipeExifOrientationMeta";

/* The decoder owns it. All but the atomics belong to its streaming thread. */
struct PictureWatch {
    std::optional<PictureScan> scan;
    int orientation = 1;
    bool hasTurned = false;
    std::atomic<uint64_t> pictures = 0;
    std::atomic<uint64_t> damaged = 0;
};

/* With these tags, an element that turns the frame drops the meta. */
const GstMetaInfo *orientationMetaInfo()
{
    static const GstMetaInfo *const kInfo = [] {
        std::array<const char *, 3> tags = {GST_META_TAG_VIDEO_STR,
                                            GST_META_TAG_VIDEO_ORIENTATION_STR, nullptr};
        /* The plugin and the library each have this code. */
        const GstMetaInfo *known = gst_meta_get_info(kOrientationMeta);
        return known ? known
                     : gst_meta_register_custom(kOrientationMeta, tags.data(), nullptr, nullptr,
                                                nullptr);
    }();
    return kInfo;
}

/* A demuxer or a camera gives whole frames, whose losses are not the business of this check. */
bool readsFiles(GstElement *decoder)
{
    return !gst_video_decoder_get_packetized(GST_VIDEO_DECODER(decoder));
}

void noteBytes(GstElement *decoder, PictureWatch &watch, GstBuffer *buffer)
{
    if (!watch.scan)
        watch.scan.emplace(
            std::ranges::any_of(FeedingElements(decoder).elements, [](const auto &one) {
                return isMadeBy(one.get(), "multifilesrc");
            }));
    GstMapInfo map;
    if (!gst_buffer_map(buffer, &map, GST_MAP_READ))
        return;
    const std::optional<int> found = watch.scan->feed({map.data, map.size});
    gst_buffer_unmap(buffer, &map);
    if (!found || (*found == 1 && !watch.hasTurned))
        return;

    watch.orientation = *found;
    watch.hasTurned = true;
    const MiniObjectPtr<GstTagList> tags(
        gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, tagOfExif(*found), nullptr));
    gst_video_decoder_merge_tags(GST_VIDEO_DECODER(decoder), tags.get(), GST_TAG_MERGE_REPLACE);
}

GstPadProbeReturn watchInput(GstPad *pad, GstPadProbeInfo *probe, gpointer data) noexcept
{
    PictureWatch &watch = *static_cast<PictureWatch *>(data);
    GstElement *decoder = GST_PAD_PARENT(pad);
    if (probe->type & GST_PAD_PROBE_TYPE_BUFFER) {
        noteBytes(decoder, watch, GST_PAD_PROBE_INFO_BUFFER(probe));
        return GST_PAD_PROBE_OK;
    }
    const GstEventType type = GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(probe));
    if (type == GST_EVENT_EOS && watch.scan && readsFiles(decoder)) {
        watch.pictures = watch.scan->pictures();
        watch.damaged = watch.scan->damaged(true);
    } else if (type == GST_EVENT_STREAM_START || type == GST_EVENT_FLUSH_STOP) {
        watch.scan.reset();
        watch.damaged = 0;
    }
    if (type == GST_EVENT_STREAM_START) {
        watch.orientation = 1;
        watch.hasTurned = false;
    }
    return GST_PAD_PROBE_OK;
}

/* In a container with no Exif data, the container's own tag has to count. */
GstPadProbeReturn markOutput(GstPad *pad, GstPadProbeInfo *probe, gpointer data) noexcept
{
    const PictureWatch &watch = *static_cast<PictureWatch *>(data);
    if (!watch.hasTurned && !readsFiles(GST_PAD_PARENT(pad)))
        return GST_PAD_PROBE_OK;
    GstBuffer *frame = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(probe));
    probe->data = frame;
    gst_structure_set(
        gst_custom_meta_get_structure(gst_buffer_add_custom_meta(frame, kOrientationMeta)), "exif",
        G_TYPE_INT, watch.orientation, nullptr);
    return GST_PAD_PROBE_OK;
}

} // namespace

void watchPictureDecoder(GstElement *element)
{
    constexpr std::array kDecoders = {"jpegdec", "avdec_mjpeg", "pngdec", "webpdec"};
    if (std::ranges::none_of(kDecoders,
                             [&](const char *name) { return isMadeBy(element, name); }) ||
        !orientationMetaInfo() || !markOnce(element, "nnpipe-watches-pictures"))
        return;
    auto *watch = new (std::nothrow) PictureWatch;
    if (!watch)
        return;
    g_object_set_data_full(G_OBJECT(element), kWatchKey, watch,
                           [](gpointer own) { delete static_cast<PictureWatch *>(own); });
    gst_pad_add_probe(GST_VIDEO_DECODER_SINK_PAD(element),
                      static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BUFFER |
                                                   GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM |
                                                   GST_PAD_PROBE_TYPE_EVENT_FLUSH),
                      watchInput, watch, nullptr);
    /* libav's decoder may hold frames back, so that the latest file is not theirs. */
    if (!isMadeBy(element, "avdec_mjpeg"))
        gst_pad_add_probe(GST_VIDEO_DECODER_SRC_PAD(element), GST_PAD_PROBE_TYPE_BUFFER, markOutput,
                          watch, nullptr);
}

const char *tagOfExif(int orientation)
{
    constexpr std::array kTags = {"rotate-0",        "flip-rotate-0",   "rotate-180",
                                  "flip-rotate-180", "flip-rotate-270", "rotate-90",
                                  "flip-rotate-90",  "rotate-270"};
    return kTags.at(orientation - 1);
}

std::optional<Orientation> exifOrientationOf(GstBuffer *frame)
{
    GstMeta *meta = gst_buffer_get_meta(frame, orientationMetaInfo()->api);
    int orientation = 1;
    if (!meta || !gst_structure_get_int(
                     gst_custom_meta_get_structure(reinterpret_cast<GstCustomMeta *>(meta)), "exif",
                     &orientation))
        return std::nullopt;
    return Orientation::ofTag(tagOfExif(orientation));
}

void setOrientationOf(GstBuffer *frame, const Orientation &orientation)
{
    int exif = 1;
    while (Orientation::ofTag(tagOfExif(exif)) != orientation)
        exif++;
    if (GstMeta *earlier = gst_buffer_get_meta(frame, orientationMetaInfo()->api))
        gst_buffer_remove_meta(frame, earlier);
    gst_structure_set(
        gst_custom_meta_get_structure(gst_buffer_add_custom_meta(frame, kOrientationMeta)), "exif",
        G_TYPE_INT, exif, nullptr);
}

bool hasReadCutPicture(GstElement *decoder)
{
    const auto *watch =
        static_cast<PictureWatch *>(g_object_get_data(G_OBJECT(decoder), kWatchKey));
    return watch && watch->pictures == 1 && watch->damaged > 0;
}

std::string describeDamagedPictures(GstPad *sink)
{
    const StringPtr stream(gst_pad_get_stream_id(sink));
    const ObjectPtr<GstObject> pipeline = topLevelOf(sink);
    std::string text;
    if (!stream || !GST_IS_BIN(pipeline.get()))
        return text;
    forEachElement(GST_ELEMENT(pipeline.get()), [&](GstElement *element) {
        const auto *watch =
            static_cast<PictureWatch *>(g_object_get_data(G_OBJECT(element), kWatchKey));
        if (watch && watch->damaged > 0 &&
            g_strcmp0(StringPtr(gst_pad_get_stream_id(GST_VIDEO_DECODER_SRC_PAD(element))).get(),
                      stream.get()) == 0)
            text = fmt::format("{} of the {} pictures that {} read {} cut short or damaged.",
                               watch->damaged.load(), watch->pictures.load(),
                               GST_OBJECT_NAME(element), watch->damaged == 1 ? "is" : "are");
    });
    return text;
}

} // namespace nnpipe
