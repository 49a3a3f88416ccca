#include "gst/source/source_audit.h"

#include <algorithm>

#include <fmt/core.h>
#include <gst/base/gstbasesrc.h>

#include "gst/common/bin_elements.h"
#include "gst/source/decoded_frame_counter.h"
#include "gst/source/mixer_watch.h"
#include "gst/source/picture_watch.h"
#include "gst/source/segment_repair.h"
#include "gst/source/sei_watch.h"
#include "gst/source/stream_position.h"

namespace nnpipe {

constexpr FrameCounter::Loss kCutPicture = {.corrupt = 1, .decoded = 1};

SourceAudit::SourceAudit(GstElement *pipeline) : pipeline_(pipeline)
{
    forEachElementFromNowOn(pipeline, [this](GstElement *element) { watch(element); });
}

void SourceAudit::watch(GstElement *element)
{
    repairDemuxer(element);
    watchMixer(element);
    watchPictureDecoder(element);
    watchCodedOrientation(element);
    DecodedFrameCounter::attach(element, DecodedFrameCounter::Scope::AnySource);

    const std::lock_guard lock(mutex_);
    if (DecodedFrameCounter::of(element))
        decoders_.emplace_back(GST_ELEMENT(gst_object_ref(element)));
    if (isOfKind(element, "Adaptive"))
        playlistDemuxer_.reset(GST_ELEMENT(gst_object_ref(element)));
    if (!GST_IS_BASE_SRC(element))
        return;
    sources_.emplace_back(GST_ELEMENT(gst_object_ref(element)));
    const auto note = [](GstPad *, GstPadProbeInfo *probe, gpointer self) noexcept {
        static_cast<SourceAudit *>(self)->noteSource(probe);
        return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(GST_BASE_SRC_PAD(element),
                      static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BUFFER |
                                                   GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM),
                      note, this, nullptr);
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

/* A demuxer that seeks in a file need not read all of its headers, so those are read here. */
ContainerState SourceAudit::examineContainer()
{
    if (sources_.size() != 1)
        return {};
    const Path path = localFileAt(GST_BASE_SRC_PAD(sources_.front().get()));
    if (path.empty())
        return scan_.stateOf(sourceEnded_ ? furthest_ : UINT64_MAX);

    return scan_.finishFrom(path);
}

bool SourceAudit::hasCutPicture() const
{
    return std::ranges::any_of(decoders_, hasReadCutPicture, &ObjectPtr<GstElement>::get);
}

std::optional<FrameCounter::Loss> SourceAudit::findPictureLoss()
{
    const std::lock_guard lock(mutex_);
    if (hasCutPicture())
        return kCutPicture;
    if (scan_.stateOf(UINT64_MAX).severalPictures)
        return FrameCounter::Loss{.severalPictures = true};
    return std::nullopt;
}

std::optional<FrameCounter::Loss> SourceAudit::findLoss()
{
    const std::lock_guard lock(mutex_);
    if (hasCutPicture())
        return kCutPicture;
    ContainerState container = examineContainer();
    std::vector<const DecodedFrameCounter *> used;
    uint64_t parts = 0;
    size_t unread = 0;
    for (const ObjectPtr<GstElement> &decoder : decoders_) {
        const DecodedFrameCounter *counter = DecodedFrameCounter::of(decoder.get());
        if (counter->isUnlinked()) {
            unread++;
            continue;
        }
        used.push_back(counter);
        parts += counter->streams();
    }
    if (unread > 0 && !used.empty())
        warn(fmt::format(
            "has {} video tracks, and the first is read. To read the second, copy it to "
            "a file of its own with 'ffmpeg -i FILE -map 0:v:1 -c copy second.mkv'.",
            unread + 1));
    container.noteDecodedParts(parts);
    /* After a change of variant or period, no one decoder has had all of it. */
    if (playlistDemuxer_ && parts == 1)
        container.playlistLength = statedLengthOf(playlistDemuxer_.get());
    const auto longest = std::ranges::max_element(used, {}, &DecodedFrameCounter::decoded);
    if (longest == used.end())
        return FrameCounter().findLoss(container, {});
    const std::optional<FrameCounter::Loss> loss = (*longest)->findLoss(container);
    if (const std::string start = (*longest)->describeMissingStart(container);
        !loss && !start.empty())
        warn(start);
    return loss;
}

void SourceAudit::warn(const std::string &text) const
{
    const Path file =
        sources_.size() == 1 ? localFileAt(GST_BASE_SRC_PAD(sources_.front().get())) : Path();
    const std::string whole =
        fmt::format("{} {}", file.empty() ? "The video" : file.string(), text);
    const Handle<GError, g_error_free> error(
        g_error_new_literal(GST_STREAM_ERROR, GST_STREAM_ERROR_DEMUX, whole.c_str()));
    gst_element_post_message(pipeline_,
                             gst_message_new_warning(GST_OBJECT(pipeline_), error.get(), nullptr));
}

} // namespace nnpipe
