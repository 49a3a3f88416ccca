#include "gst/postproc/results_reader.h"

#include "gst/common/video_frame.h"
#include "gst/meta/region_metas.h"

namespace nnpipe {

namespace {

constexpr uint64_t kFramesBeforeWarning = 100;

} // namespace

/* Where the next element takes a crop meta, videocrop changes only that and the caps. */
template <typename Payload>
MetaPayload<Payload> readPlaced(const GstVideoInfo &info, GstBuffer *buffer)
{
    MetaPayload<Payload> carried = Meta<Payload>::get(buffer);
    const Rect frame = Placement::of(info, buffer).frame;
    if (!carried.payload || carried.frame == frame.size() ||
        !gst_buffer_get_video_crop_meta(buffer))
        return carried;
    const GstVideoMeta *stored = gst_buffer_get_video_meta(buffer);
    if (!stored ||
        carried.frame != Size{static_cast<int>(stored->width), static_cast<int>(stored->height)})
        return {};
    carried.place = Transform{1, 1, -1.0 * frame.x, -1.0 * frame.y}.apply(carried.place);
    carried.frame = frame.size();
    return carried;
}

template MetaPayload<FrameResults> readPlaced(const GstVideoInfo &, GstBuffer *);

ResultsReader::Frame ResultsReader::read(const GstVideoInfo &info, GstBuffer *buffer)
{
    const MetaPayload<InferenceMetaData> inference = readPlaced<InferenceMetaData>(info, buffer);
    Frame frame = inference.payload ? decode(inference, readPlaced<FrameResults>(info, buffer))
                                    : takeGiven(info, buffer);
    noteApplication(frame.results);
    return frame;
}

/* With no model before it, the element takes the results and regions that the frame has. */
ResultsReader::Frame ResultsReader::takeGiven(const GstVideoInfo &info, GstBuffer *buffer)
{
    const PostprocessSettings &settings = resultBuilder_.settings();
    const Size size = Placement::of(info, buffer).frame.size();
    const MetaPayload<FrameResults> given = readPlaced<FrameResults>(info, buffer);
    FrameResults results =
        given.payload ? given.payload->movedTo(size, given.place) : FrameResults(size);
    const bool any = adoptRegions(buffer, results) || given.payload;

    if (!given.payload && upstream_.hasModel && (!any || settings.blurs()))
        refuseFrame("no tensors");
    if (!given.payload && upstream_.hasPostproc && (settings.blurs() || !(any || hasHadResults_)))
        refuseLoss();
    const bool expectsApplication = settings.draw || *settings.track || settings.counts();
    if (!any && !hasHadResults_ && !expectsApplication)
        refuseFrame("no tensors");
    if (!any) {
        results.detections.emplace();
        results.external = results.partial = true;
    }

    if (GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_RESYNC))
        clock_.noteGap();
    clock_.setPeriod(periodOf(info));
    const std::optional<StreamTime> time = GST_BUFFER_PTS(buffer) < G_MAXINT64 / 2
                                               ? std::optional(StreamTime(GST_BUFFER_PTS(buffer)))
                                               : std::nullopt;
    return {std::move(results), clock_.stamp(size, time), Box::of(size)};
}

/* This stage's results together with those of earlier ones, in the pixels of this one's frame. */
ResultsReader::Frame ResultsReader::decode(const MetaPayload<InferenceMetaData> &inference,
                                           const MetaPayload<FrameResults> &earlier)
{
    if (!inference.payload->passedModel)
        refuseFrame("an input that no nninfer has run");

    const FrameStamp &stamp = inference.payload->own.stamp;
    FrameResults results{stamp.size};
    if (earlier.payload)
        results = earlier.payload->movedTo(
            stamp.size,
            Transform::between(inference.place, Box::of(stamp.size)).apply(earlier.place));
    resultBuilder_.add(*inference.payload, results);

    /* One that has drawn for itself is done, but `all` and class ids mean its detections too. */
    const PostprocessSettings &settings = resultBuilder_.settings();
    if (upstream_.hasPostproc && !earlier.payload &&
        (upstream_.leavesDrawing || (settings.blurs() && settings.blur->canMatch(nullptr))))
        refuseLoss();
    return {std::move(results), stamp, inference.place};
}

void ResultsReader::noteApplication(const FrameResults &results)
{
    hasHadResults_ |= !results.partial;
    if (hasHadResults_ || ++framesWithout_ != kFramesBeforeWarning)
        return;
    if (const PostprocessSettings &settings = resultBuilder_.settings();
        settings.blurs() || settings.counts())
        warn_(describeNothingGiven());
}

void ResultsReader::finish()
{
    const PostprocessSettings &settings = resultBuilder_.settings();
    if (hasHadResults_ || framesWithout_ == 0)
        return;
    if (settings.blurs())
        throw Error(ErrorKind::Pipeline, "{}", describeNothingGiven());
    if (settings.counts() && framesWithout_ < kFramesBeforeWarning)
        warn_(describeNothingGiven());
}

std::string ResultsReader::describeNothingGiven() const
{
    return fmt::format("{} has had no results for any frame, so {}. Put a detector before it, or "
                       "attach results in the application, also empty ones.",
                       element_,
                       resultBuilder_.settings().blurs() ? "'blur' covers the whole picture"
                                                         : "nothing is counted");
}

void ResultsReader::refuseFrame(const char *found) const
{
    throw Error(
        ErrorKind::Pipeline,
        "{} found a frame with {}, but wanted a model's outputs. Link the elements in "
        "this order, with nothing between them that crops, flips or mixes: nnpreproc "
        "! nninfer model=... ! nnpostproc. To draw an application's results, set draw=true.",
        element_, found);
}

void ResultsReader::refuseLoss() const
{
    throw Error(
        ErrorKind::Pipeline,
        "{} cannot {}, since an element before it that crops, flips or mixes has dropped "
        "the results of an earlier nnpostproc. Move that element before the first nnpreproc "
        "or after the last nnpostproc. If the earlier one is to draw for itself, set "
        "draw=true on it.",
        element_, resultBuilder_.settings().blurs() ? "blur" : "report or draw");
}

} // namespace nnpipe
