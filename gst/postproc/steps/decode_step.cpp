#include "gst/postproc/steps/decode_step.h"

#include "gst/meta/read_placed.h"
#include "gst/postproc/steps/errors.h"

namespace nnpipe {

DecodeStep::DecodeStep(StepContext &context)
    : Step(context), builder_(*context.settings, context.warn, context.inform)
{
    context.settings = &builder_.settings();
    builder_.setCodeContext(context.code);
}

void DecodeStep::process(StepFrame &frame)
{
    const MetaPayload<InferenceMetaData> inference =
        readPlaced<InferenceMetaData>(frame.info, frame.buffer);
    if (!inference.payload)
        return;
    if (!inference.payload->passedModel)
        refuseFrame(context(), "an input that no nninfer has run");

    /* The results of earlier stages are moved into the pixels of this stage's frame. */
    frame.hasResults = true;
    frame.stamp = inference.payload->own.stamp;
    if (const std::shared_ptr<const SearchScope> &scope = inference.payload->own.scope)
        frame.area = scope->drawnArea;
    frame.place = inference.place;
    const Size size = frame.stamp.size;
    const MetaPayload<FrameResults> earlier = readPlaced<FrameResults>(frame.info, frame.buffer);
    frame.results =
        earlier.payload
            ? earlier.payload->movedTo(
                  size, Transform::between(inference.place, Box::of(size)).apply(earlier.place))
            : FrameResults(size);
    frame.results.orientation = frame.stamp.display.orientation;

    const DownstreamQuery &later = context().downstream;
    builder_.setLaterNeeds(
        {.tracks = later.wantsTracking, .counts = later.counts, .blurs = later.blurs});
    builder_.setBlurDemands(later.blurDemands);
    frame.feeds.push_back(builder_.decode(*inference.payload, frame.results));
    log(*inference.payload, frame.feeds.back());

    if (!context().upstream.hasPostproc || earlier.payload)
        return;
    NNPIPE_STEP_LOG(DEBUG, "the frame has lost the results of an earlier nnpostproc");
    /* That is harmless if it has drawn them, unless `blur` is for `all` or for class ids. */
    if (context().upstream.leavesDrawing ||
        (settings().blurs() && settings().blur->canMatch(nullptr)))
        refuseLostResults(context());
}

void DecodeStep::log(const InferenceMetaData &inference, const PredictionFeed &feed) const
{
    using Milliseconds = std::chrono::duration<double, std::milli>;
    const FrameStamp &now = inference.own.stamp;
    for (const InferenceRequest &late : inference.late) {
        if (late.model != inference.own.model || !now.continues(late.stamp))
            NNPIPE_STEP_LOG(DEBUG, "dropped a late result from before a seek, gap or change");
        else
            NNPIPE_STEP_LOG(DEBUG, "late %s, for the frame of %.0f ms ago",
                            late.state == InferenceRequest::State::Failed ? "failure" : "result",
                            Milliseconds(now.time - late.stamp.time).count());
    }
    if (feed.expired)
        NNPIPE_STEP_LOG(DEBUG, "the carried result has expired, at an age of %.0f ms",
                        Milliseconds(*feed.expired).count());
}

} // namespace nnpipe
