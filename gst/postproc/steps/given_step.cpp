#include "gst/postproc/steps/given_step.h"

#include "gst/meta/read_placed.h"
#include "gst/meta/region_metas.h"
#include "gst/postproc/steps/errors.h"
#include "gst/source/orientation_tags.h"

namespace nnpipe {

namespace {

constexpr uint64_t kFramesBeforeWarning = 100;

} // namespace

void GivenStep::process(StepFrame &frame)
{
    if (!frame.hasResults) {
        const Size size = Placement::of(frame.info, frame.buffer).frame.size();
        frame.results = readResults(frame, size);
        frame.stamp = stampOf(frame, size);
        frame.stamp.display = statedGeometryAt(context().element, frame.info, frame.buffer);
        frame.results.orientation = frame.stamp.display.orientation;
        frame.place = Box::of(size);
        frame.hasResults = true;
    }
    hasHadResults_ |= !frame.results.partial;
    /* A script takes the place of a detector once it has shown that it is one. */
    if (!hasHadResults_ && context().scriptDetects)
        frame.results.partial = false;
    else if (!hasHadResults_ && ++framesWithout_ == kFramesBeforeWarning &&
             (settings().blurs() || settings().counts()))
        context().warn(describeNothingGiven());

    /* These are merged first, so that they stay in front of later results with equal scores. */
    frame.feeds.insert(frame.feeds.begin(), feed_.take(frame.results, frame.stamp, settings()));
}

FrameResults GivenStep::readResults(const StepFrame &frame, Size size) const
{
    const MetaPayload<FrameResults> given = readPlaced<FrameResults>(frame.info, frame.buffer);
    FrameResults results =
        given.payload ? given.payload->movedTo(size, given.place) : FrameResults(size);
    const bool any = adoptRegions(frame.buffer, results) || given.payload;

    if (!given.payload && context().upstream.hasModel) {
        NNPIPE_STEP_LOG(DEBUG, "the frame has lost the outputs of nninfer");
        if (!any || settings().blurs())
            refuseFrame(context(), "no tensors");
    }
    if (!given.payload && context().upstream.hasPostproc) {
        NNPIPE_STEP_LOG(DEBUG, "the frame has lost the results of an earlier nnpostproc");
        if (settings().blurs() || !(any || hasHadResults_))
            refuseLostResults(context());
    }
    const bool expectsApplication = settings().draw || *settings().track ||
                                    settings().givesEvents() || settings().needsTracks();
    if (!any && !hasHadResults_ && !expectsApplication)
        refuseFrame(context(), "no tensors");
    if (!any) {
        results.detections.emplace();
        results.external = results.partial = true;
    }
    return results;
}

FrameStamp GivenStep::stampOf(const StepFrame &frame, Size size)
{
    if (GST_BUFFER_FLAG_IS_SET(frame.buffer, GST_BUFFER_FLAG_RESYNC))
        clock_.noteGap();
    clock_.setPeriod(periodOf(frame.info));
    const GstClockTime pts = GST_BUFFER_PTS(frame.buffer);
    return clock_.stamp(size, pts < G_MAXINT64 / 2 ? std::optional(StreamTime(pts)) : std::nullopt);
}

void GivenStep::handleEvent(GstEvent *event)
{
    if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP ||
        GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START)
        clock_.beginEpoch();
}

void GivenStep::finish()
{
    if (hasHadResults_ || context().scriptDetects || framesWithout_ == 0)
        return;
    if (settings().blurs())
        throw Error(ErrorKind::Pipeline, "{}", describeNothingGiven());
    if (settings().counts() && framesWithout_ < kFramesBeforeWarning)
        context().warn(describeNothingGiven());
}

std::string GivenStep::describeNothingGiven() const
{
    return fmt::format("{} has had no results for any frame, so {}. Put a detector before it, or "
                       "attach results in the application, also empty ones.",
                       context().name,
                       settings().blurs() ? "'blur' covers the whole picture"
                                          : "nothing is counted");
}

} // namespace nnpipe
