#include "gst/source/source_file_check.h"

#include <utility>

#include <gst/video/gstvideodecoder.h>

#include "gst/common/bin_elements.h"
#include "gst/source/decoded_frame_counter.h"
#include "gst/source/mixer_watch.h"
#include "gst/source/picture_watch.h"
#include "gst/source/segment_repair.h"
#include "gst/source/sei_watch.h"
#include "gst/source/source_audit.h"
#include "gst/source/stream_position.h"

namespace nnpipe {

namespace {

/* Null unless the object is in a bin, and null if a SourceAudit watches that already. */
ObjectPtr<GstElement> unauditedPipelineOf(gpointer object)
{
    ObjectPtr<GstObject> top = topLevelOf(object);
    if (!GST_IS_BIN(top.get()) || g_object_get_data(G_OBJECT(top.get()), SourceAudit::kKey))
        return nullptr;
    return ObjectPtr<GstElement>(GST_ELEMENT(top.release()));
}

} // namespace

void SourceFileCheck::prepare(GstElement *element)
{
    const ObjectPtr<GstElement> pipeline = unauditedPipelineOf(element);
    if (!pipeline || !markOnce(pipeline.get(), "nnpipe-source-file-check"))
        return;
    forEachElementFromNowOn(pipeline.get(), [](GstElement *one) {
        repairDemuxer(one);
        watchMixer(one);
        watchPictureDecoder(one);
        watchCodedOrientation(one);
        DecodedFrameCounter::attach(one, DecodedFrameCounter::Scope::LocalFiles);
    });
}

void SourceFileCheck::noteFrame(GstBuffer *frame)
{
    if (!std::exchange(asked_, true) && segmentAt(sink_) && unauditedPipelineOf(sink_)) {
        file_ = localFileAt(sink_);
        duration_ = file_.empty() ? std::nullopt : durationAt(sink_);
    }
    if (!file_.empty())
        counter_.noteDecoded(streamTimeAt(sink_, frame),
                             GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_CORRUPTED));
}

void SourceFileCheck::noteNewStream()
{
    const uint64_t earlier = earlierStreams_ + (counter_.decoded() > 0);
    *this = SourceFileCheck(sink_);
    earlierStreams_ = earlier;
}

void SourceFileCheck::finish(bool needsEveryFrame, const MessageCallback &warn)
{
    if (const std::string damage = describeDamagedPictures(sink_); !damage.empty())
        throw Error(ErrorKind::Pipeline, "{} Get whole copies of the files.", damage);
    const Path file = std::exchange(file_, {});
    if (file.empty())
        return;
    /* A later element has had enough, so the decoder could not give the frames that it held. */
    const ObjectPtr<GstPad> source(gst_element_get_static_pad(GST_PAD_PARENT(sink_), "src"));
    if (gst_pad_get_last_flow_return(source.get()) == GST_FLOW_EOS)
        return;
    const ObjectPtr<GstElement> decoder = findDecoder();
    /* An element after the decoder has ended the stream early. */
    if (decoder && !GST_PAD_IS_EOS(GST_VIDEO_DECODER_SRC_PAD(decoder.get())))
        return;
    ContainerState container = ContainerScan().finishFrom(file);
    container.noteDecodedParts(earlierStreams_ + 1);
    const DecodedFrameCounter *counter = decoder ? DecodedFrameCounter::of(decoder.get()) : nullptr;
    const auto loss = counter ? counter->findLoss(container, counter_.decoded())
                              : counter_.findLoss(container, duration_);
    if (loss && (needsEveryFrame || !loss->late))
        throw Error(ErrorKind::Pipeline, "{} {} {}", file.string(), loss->describe(),
                    loss->remedy());
    if (const std::string start = counter ? counter->describeMissingStart(container) : "";
        !start.empty())
        warn(fmt::format("{} {}", file.string(), start));
}

/* Two that read the same file have the same stream id, so the one that has got further is taken. */
ObjectPtr<GstElement> SourceFileCheck::findDecoder() const
{
    const ObjectPtr<GstElement> pipeline = unauditedPipelineOf(sink_);
    const StringPtr wanted(gst_pad_get_stream_id(sink_));
    ObjectPtr<GstElement> found;
    std::pair<bool, uint64_t> furthest = {false, 0};
    if (!pipeline || !wanted)
        return found;
    forEachElement(pipeline.get(), [&](GstElement *element) {
        const DecodedFrameCounter *counter = DecodedFrameCounter::of(element);
        if (!counter || counter->decoded() == 0 || counter->isUnlinked())
            return;
        GstPad *pad = GST_VIDEO_DECODER_SRC_PAD(element);
        const std::pair<bool, uint64_t> progress = {GST_PAD_IS_EOS(pad), counter->decoded()};
        if (progress > furthest &&
            g_strcmp0(StringPtr(gst_pad_get_stream_id(pad)).get(), wanted.get()) == 0) {
            furthest = progress;
            found.reset(GST_ELEMENT(gst_object_ref(element)));
        }
    });
    return found;
}

} // namespace nnpipe
