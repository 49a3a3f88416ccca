#include "app/runtime/source_setup.h"

#include "app/runtime/reorder_watch.h"
#include "base/text.h"
#include "gst/source/mixer_watch.h"
#include "gst/source/picture_watch.h"
#include "gst/source/segment_repair.h"
#include "gst/source/sei_watch.h"
#include "gst/source/stream_position.h"

namespace nnpipe::app {

namespace {

constexpr int kMostBadPicturesInARow = 30;

/* A snapshot comes in the network's pieces, which jpegdec takes for pictures since they have times.
 */
bool readsBareDownload(GstPad *sink)
{
    const ObjectPtr<GstPad> peer(gst_pad_get_peer(sink));
    const ObjectPtr<GstElement> before(peer ? gst_pad_get_parent_element(peer.get()) : nullptr);
    bool downloads = false;
    forEachElement(GST_ELEMENT(topLevelOf(sink).get()),
                   [&](GstElement *element) { downloads |= isMadeBy(element, "souphttpsrc"); });
    return downloads && before && isMadeBy(before.get(), "typefind");
}

/* For a bad header, jpegdec ends the stream whatever its max-errors says. */
GstPadProbeReturn skipBadPicture(GstPad *pad, GstPadProbeInfo *probe, gpointer counter) noexcept
{
    int &bad = *static_cast<int *>(counter);
    auto *decoder = GST_VIDEO_DECODER(GST_PAD_PARENT(pad));
    if (GST_BUFFER_IS_DISCONT(GST_PAD_PROBE_INFO_BUFFER(probe)) && readsBareDownload(pad))
        gst_video_decoder_set_packetized(decoder, FALSE);
    const GstFlowReturn flow =
        GST_PAD_CHAINFUNC(pad)(pad, GST_OBJECT_PARENT(pad), GST_PAD_PROBE_INFO_BUFFER(probe));
    bad = flow == GST_FLOW_ERROR ? bad + 1 : 0;
    GST_PAD_PROBE_INFO_FLOW_RETURN(probe) =
        bad > 0 && bad < kMostBadPicturesInARow ? GST_FLOW_OK : flow;
    return GST_PAD_PROBE_HANDLED;
}

/* A souphttpsrc that stamps its buffers answers no query in bytes, but sends its headers on. */
bool hasHeader(GstElement *source, std::string_view name, const char *wanted = nullptr)
{
    const ObjectPtr<GstPad> pad(gst_element_get_static_pad(source, "src"));
    const EventPtr event(
        gst_pad_get_sticky_event(pad.get(), GST_EVENT_CUSTOM_DOWNSTREAM_STICKY, 0));
    const GValue *value =
        event ? gst_structure_get_value(gst_event_get_structure(event.get()), "response-headers")
              : nullptr;
    const GstStructure *headers = value ? gst_value_get_structure(value) : nullptr;
    for (int i = 0; headers && i < gst_structure_n_fields(headers); i++) {
        const char *field = gst_structure_nth_field_name(headers, i);
        if (toLower(field) == name)
            return !wanted || g_strcmp0(gst_structure_get_string(headers, field), wanted) == 0;
    }
    return false;
}

/* Any data from the source shows that it is alive, even if nothing can be decoded yet. */
void watchForData(GstElement *element, std::atomic<Clock::time_point> &lastSign)
{
    const ObjectPtr<GstPad> pad(gst_element_get_static_pad(element, "sink"));
    const auto note = [](GstPad *, GstPadProbeInfo *, gpointer sign) noexcept {
        *static_cast<std::atomic<Clock::time_point> *>(sign) = Clock::now();
        return GST_PAD_PROBE_OK;
    };
    if (pad)
        gst_pad_add_probe(pad.get(),
                          static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BUFFER |
                                                       GST_PAD_PROBE_TYPE_BUFFER_LIST),
                          note, &lastSign, nullptr);
}

void configureSourceElement(GstElement *element)
{
    repairDemuxer(element);
    watchMixer(element);
    watchPictureDecoder(element);
    watchCodedOrientation(element);
    watchReordering(element);
    /* decodebin would hold the pictures back for 10 s, in case a second stream follows. */
    if (isMadeBy(element, "multipartdemux"))
        g_object_set(element, "single-stream", TRUE, nullptr);
}

void configureLiveSourceElement(GstElement *element)
{
    configureSourceElement(element);
    if (!isMadeBy(element, "jpegdec"))
        return;
    gst_video_decoder_set_max_errors(GST_VIDEO_DECODER(element), kMostBadPicturesInARow);
    gst_pad_add_probe(ObjectPtr<GstPad>(gst_element_get_static_pad(element, "sink")).get(),
                      GST_PAD_PROBE_TYPE_BUFFER, skipBadPicture, g_new0(int, 1), g_free);
}

/* For an rtspsrc. Each other stream would take its own sockets and threads. */
void selectOnlyVideo(GstElement *source)
{
    gboolean (*const isVideo)(GstElement *, guint, GstCaps *, gpointer) =
        [](GstElement *, guint, GstCaps *caps, gpointer) noexcept -> gboolean {
        const char *media = gst_structure_get_string(gst_caps_get_structure(caps, 0), "media");
        return g_strcmp0(media, "video") == 0;
    };
    g_signal_connect(source, "select-stream", G_CALLBACK(isVideo), nullptr);
}

} // namespace

void openSource(Pipeline &pipeline, const ElementList &elements, Pipeline::Receiver receiver,
                const SourceOptions &options)
{
    GstElement *last = nullptr;
    for (size_t i = 0; i < elements.size(); i++) {
        last = pipeline.append({elements[i]}, last);
        if (isMadeBy(last, "rtspsrc") && options.tap)
            options.tap->receiveSoundOf(last);
        else if (isMadeBy(last, "rtspsrc"))
            selectOnlyVideo(last);
        if (i == 1 && options.lastData)
            watchForData(last, *options.lastData);
    }
    pipeline.deliver(last, std::move(receiver));
    /* Probes run in this order, so the tap also sees what is not decoded. */
    if (options.tap)
        options.tap->watchDecoders(pipeline);
    if (options.demand)
        limitDecoding(pipeline, *options.demand);
    pipeline.configureElements(options.live ? configureLiveSourceElement : configureSourceElement);
}

std::optional<Failure>
decodeFirstFrame(const ElementList &elements, Duration timeout, const std::stop_token &stop,
                 const std::function<void(const Pipeline &, const Frame &)> &inspect)
{
    std::atomic<bool> decoded = false;
    Console silent(Level::Error, false);
    Pipeline pipeline("trial", silent);
    const auto take = [&](const Frame &frame) {
        if (!decoded && inspect)
            inspect(pipeline, frame);
        decoded = true;
        pipeline.notify();
        return false;
    };
    openSource(pipeline, elements, {take, {}});
    pipeline.start();
    const Clock::time_point deadline = Clock::now() + timeout;
    for (int givenUp = 0;
         !decoded && !pipeline.isDone() && !stop.stop_requested() && Clock::now() < deadline;) {
        /* The demuxer may have been about to post its error at the first look. */
        givenUp = hasDemuxerGivenUp(pipeline) ? givenUp + 1 : 0;
        if (givenUp > 1)
            return Failure{kFoundNoStream};
        pipeline.wait(std::min(deadline, Clock::now() + std::chrono::seconds(1)), stop,
                      [&] { return decoded.load(); });
    }
    if (!pipeline.isDone() || decoded)
        return std::nullopt;
    return pipeline.failure().value_or(Failure{kEndedWithNoFrame});
}

bool hasDemuxerGivenUp(const Pipeline &pipeline)
{
    bool found = false;
    pipeline.forEachElement([&](GstElement *element) {
        const ObjectPtr<GstPad> sink(gst_element_get_static_pad(element, "sink"));
        if (!sink || !isOfKind(element, "Demux") ||
            gst_pad_get_task_state(sink.get()) != GST_TASK_PAUSED)
            return;
        GST_OBJECT_LOCK(element);
        found |= element->numsrcpads == 0;
        GST_OBJECT_UNLOCK(element);
    });
    return found;
}

bool isDownload(const Pipeline &pipeline)
{
    bool hasLength = false;
    pipeline.forEachElement([&](GstElement *element) {
        hasLength =
            hasLength || (isMadeBy(element, "souphttpsrc") && hasHeader(element, "content-length"));
    });
    /* The length of a playlist says nothing of its video. */
    return hasLength && !isPlaylist(pipeline);
}

bool isSeekableDownload(const Pipeline &pipeline)
{
    bool takesRanges = false;
    pipeline.forEachElement([&](GstElement *element) {
        takesRanges |=
            isMadeBy(element, "souphttpsrc") && hasHeader(element, "accept-ranges", "bytes");
    });
    return takesRanges && isDownload(pipeline);
}

bool isPlaylist(const Pipeline &pipeline)
{
    bool found = false;
    pipeline.forEachElement([&](GstElement *element) { found |= isOfKind(element, "Adaptive"); });
    return found;
}

/* The pipeline is not asked, since a later demuxer may estimate a duration from one segment. */
std::optional<Duration> lengthOnDemand(const Pipeline &pipeline)
{
    std::optional<Duration> longest;
    pipeline.forEachElement([&](GstElement *element) {
        if (isOfKind(element, "Adaptive") || isMadeBy(element, "rtspsrc"))
            longest = std::max(longest, statedLengthOf(element));
    });
    return longest;
}

} // namespace nnpipe::app
