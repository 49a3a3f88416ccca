#include "source_audit.h"

#include <algorithm>

#include <gst/base/gstbasesrc.h>
#include <gst/video/gstvideodecoder.h>

namespace nnpipe {

namespace {

using Time = FrameCensus::Time;

/* A coded frame this small only says that the last one is repeated, and a decoder may drop it. */
constexpr gsize kLargestPlaceholder = 8;

/* Empty for a source that reads no local file. */
Path fileOf(GstElement *source)
{
    const StringPtr uri(
        GST_IS_URI_HANDLER(source) ? gst_uri_handler_get_uri(GST_URI_HANDLER(source)) : nullptr);
    return localFileAt(uri.get());
}

/* Nothing unless it is in time. */
std::optional<GstSegment> segmentAt(GstPad *pad)
{
    const EventPtr event(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
    GstSegment segment = {};
    if (event)
        gst_event_copy_segment(event.get(), &segment);
    return segment.format == GST_FORMAT_TIME ? std::optional(segment) : std::nullopt;
}

/* Nothing for a frame that has no time, or that lies outside of what is to be shown. */
std::optional<Time> timeOf(GstPad *pad, GstBuffer *buffer)
{
    const std::optional<GstSegment> segment = segmentAt(pad);
    if (!segment || buffer->pts >= segment->stop)
        return std::nullopt;
    return plausibleTime(gst_segment_to_stream_time(&*segment, GST_FORMAT_TIME, buffer->pts));
}

/* The file's is that of its longest track, but in MP4 the video's segment has its own end. */
std::optional<Time> durationAt(GstPad *pad)
{
    gint64 whole = 0;
    if (!gst_pad_query_duration(pad, GST_FORMAT_TIME, &whole) || whole <= 0)
        return std::nullopt;
    const std::optional<GstSegment> segment = segmentAt(pad);
    return plausibleTime(std::min<guint64>(
        whole, segment ? gst_segment_to_stream_time(&*segment, GST_FORMAT_TIME, segment->stop)
                       : GST_CLOCK_TIME_NONE));
}

void addProbe(GstElement *element, const char *name, int type, GstPadProbeCallback callback,
              gpointer data)
{
    if (const ObjectPtr<GstPad> pad{gst_element_get_static_pad(element, name)})
        gst_pad_add_probe(pad.get(), static_cast<GstPadProbeType>(type), callback, data, nullptr);
}

} // namespace

Path localFileAt(const char *uri)
{
    const StringPtr name(uri ? g_filename_from_uri(uri, nullptr, nullptr) : nullptr);
    return name && isFile(name.get()) ? name.get() : "";
}

std::optional<FrameCensus::Time> plausibleTime(GstClockTime time)
{
    return time < G_MAXINT64 / 4 ? std::optional(Time(time)) : std::nullopt;
}

SourceAudit::SourceAudit(GstElement *pipeline)
{
    const Handle<GstIterator, gst_iterator_free> elements(
        gst_bin_iterate_recurse(GST_BIN(pipeline)));
    gst_iterator_foreach(
        elements.get(),
        [](const GValue *item, gpointer self) noexcept {
            static_cast<SourceAudit *>(self)->watch(GST_ELEMENT(g_value_get_object(item)));
        },
        this);
    void (*const added)(GstBin *, GstBin *, GstElement *,
                        SourceAudit *) = [](GstBin *, GstBin *, GstElement *element,
                                            SourceAudit *self) noexcept { self->watch(element); };
    g_signal_connect(pipeline, "deep-element-added", G_CALLBACK(added), this);
}

void SourceAudit::watch(GstElement *element)
{
    const std::lock_guard lock(mutex_);
    if (GST_IS_BASE_SRC(element)) {
        sources_.emplace_back(GST_ELEMENT(gst_object_ref(element)));
        const auto note = [](GstPad *, GstPadProbeInfo *probe, gpointer self) noexcept {
            static_cast<SourceAudit *>(self)->noteSource(probe);
            return GST_PAD_PROBE_OK;
        };
        addProbe(element, "src", GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                 note, this);
    } else if (GST_IS_VIDEO_DECODER(element)) {
        const auto note = [](GstPad *pad, GstPadProbeInfo *probe, gpointer data) noexcept {
            auto &decoder = *static_cast<Decoder *>(data);
            decoder.audit.noteFrame(decoder, pad, GST_PAD_PROBE_INFO_BUFFER(probe));
            return GST_PAD_PROBE_OK;
        };
        Decoder &decoder = decoders_.emplace_back(*this);
        for (const char *name : {"sink", "src"})
            addProbe(element, name, GST_PAD_PROBE_TYPE_BUFFER, note, &decoder);
    }
}

void SourceAudit::noteSource(GstPadProbeInfo *probe)
{
    const std::lock_guard lock(mutex_);
    if (!(probe->type & GST_PAD_PROBE_TYPE_BUFFER)) {
        sourceEnded_ |= GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(probe)) == GST_EVENT_EOS;
        return;
    }
    GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER(probe);
    if (!buffer || !GST_BUFFER_OFFSET_IS_VALID(buffer))
        return;
    furthest_ = std::max(furthest_, buffer->offset + gst_buffer_get_size(buffer));
    GstMapInfo map;
    if (!scan_.wanted() || !gst_buffer_map(buffer, &map, GST_MAP_READ))
        return;
    scan_.feed(buffer->offset, {map.data, map.size});
    gst_buffer_unmap(buffer, &map);
}

void SourceAudit::noteFrame(Decoder &decoder, GstPad *pad, GstBuffer *buffer)
{
    const std::optional<Time> time = timeOf(pad, buffer);
    const auto has = [&](GstBufferFlags flag) { return GST_BUFFER_FLAG_IS_SET(buffer, flag); };
    std::unique_lock lock(mutex_);
    if (GST_PAD_IS_SINK(pad)) {
        if (!has(GST_BUFFER_FLAG_DECODE_ONLY) && gst_buffer_get_size(buffer) > kLargestPlaceholder)
            decoder.census.noteCoded(time, !has(GST_BUFFER_FLAG_DELTA_UNIT));
        return;
    }
    decoder.census.noteDecoded(time, has(GST_BUFFER_FLAG_CORRUPTED));
    if (decoder.census.decoded() > 1)
        return;
    lock.unlock();
    const std::optional<Time> duration = durationAt(pad);
    lock.lock();
    decoder.duration = duration;
}

/* A demuxer that seeks in a file need not read all of its headers, so those are read here. */
ContainerState SourceAudit::examineContainer()
{
    if (sources_.size() != 1)
        return {};
    const Path path = fileOf(sources_.front().get());
    if (path.empty())
        return scan_.stateOf(sourceEnded_ ? furthest_ : UINT64_MAX);

    return scan_.finishFrom(path);
}

std::optional<FrameCensus::Loss> SourceAudit::findLoss()
{
    const std::lock_guard lock(mutex_);
    const ContainerState container = examineContainer();
    /* The decoder of a second video stops when it finds that nothing takes its frames. */
    const auto used = std::ranges::max_element(
        decoders_, {}, [](const Decoder &decoder) { return decoder.census.decoded(); });
    return used == decoders_.end() ? FrameCensus().findLoss(container, {})
                                   : used->census.findLoss(container, used->duration);
}

} // namespace nnpipe
