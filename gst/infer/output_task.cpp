#include "gst/infer/output_task.h"

#include <utility>

#include "gst/common/post_error.h"
#include "gst/infer/infer_core.h"

namespace nnpipe {

namespace {

/* For the log. */
const char *outcomeOf(const InferenceRequest &request)
{
    switch (request.state) {
    case InferenceRequest::State::Skipped:
        return "skipped";
    case InferenceRequest::State::Still:
        return "still";
    case InferenceRequest::State::Failed:
        return "failed";
    case InferenceRequest::State::Prepared:
    case InferenceRequest::State::Done:
        break;
    }
    return request.crops.empty() ? "nothing to infer" : "inferred";
}

} // namespace

OutputTask::OutputTask(ElementCore &core, GstPad *source, FrameQueue &queue, const StreamMode &mode)
    : core_(core), source_(source), queue_(queue), mode_(mode)
{
}

bool OutputTask::start()
{
    beginSegment();
    return gst_pad_start_task(source_, deliverNext, this, nullptr);
}

void OutputTask::beginSegment()
{
    const std::lock_guard lock(mutex_);
    flow_ = {.segment = flow_.segment + 1};
}

uint64_t OutputTask::segment() const
{
    const std::lock_guard lock(mutex_);
    return flow_.segment;
}

GstFlowReturn OutputTask::takeFlow()
{
    const std::lock_guard lock(mutex_);
    flow_.reported = true;
    return flow_.result;
}

void OutputTask::noteRelink()
{
    const std::lock_guard lock(mutex_);
    if (flow_.result == GST_FLOW_NOT_LINKED)
        flow_.result = GST_FLOW_OK;
}

void OutputTask::noteSubmission(Clock::duration expected)
{
    const std::lock_guard lock(mutex_);
    outages_.noteSubmission(expected);
}

void OutputTask::resetCounts()
{
    skipped_ = failed_ = 0;
    const std::lock_guard lock(mutex_);
    outages_ = {};
    reportedFrames_ = 0;
}

uint64_t OutputTask::failedFrames() const
{
    const std::lock_guard lock(mutex_);
    return failed_ + outages_.frames();
}

void OutputTask::deliverNext(gpointer data) noexcept
{
    auto &self = *static_cast<OutputTask *>(data);
    std::optional<FrameQueue::Item> item = self.queue_.pop();
    if (!item) {
        gst_pad_pause_task(self.source_);
        return;
    }

    if (!item->frame) {
        self.core_.guard(false, [&] {
            if (item->event)
                self.deliverEvent(std::move(item->event));
            else
                self.core_.postWarning(item->warning);
            return true;
        });
    } else {
        const GstFlowReturn result = self.core_.guardFlow([&] { return self.deliverFrame(*item); });
        const std::lock_guard lock(self.mutex_);
        if (item->segment == self.flow_.segment && result != self.flow_.result)
            self.flow_ = {.result = result, .segment = item->segment, .reported = false};
    }
    item.reset();
    self.queue_.markDelivered();
}

GstFlowReturn OutputTask::deliverFrame(FrameQueue::Item &item)
{
    InferenceMetaData &metaData = item.metaData;
    const bool hasOwn = item.submission && item.submission->state == Submission::State::Ended;
    for (const std::shared_ptr<Submission> &late : queue_.takeLate(hasOwn)) {
        metaData.late.push_back(resultOf(*late));
        GST_CAT_DEBUG_OBJECT(
            core_.category(), core_.element(),
            "frame %" GST_TIME_FORMAT " carries a late result, %.1f ms old",
            GST_TIME_ARGS(GST_BUFFER_PTS(item.frame.get())),
            inMilliseconds(metaData.own.stamp.time - metaData.late.back().stamp.time));
    }

    /* Time spent waiting for downstream is left out, or a sink's own wait would feed back. */
    Clock::time_point ready = item.deadline.value_or(item.queued);
    if (hasOwn) {
        metaData.own = resultOf(*item.submission);
        ready = std::min(item.submission->ended, item.deadline.value_or(item.submission->ended));
    } else if (item.submission) {
        /* It was admitted to begin within a frame's time, or before its deadline. */
        queue_.keepLate({item.submission, metaData.waits ? ready : ready + 2 * metaData.period});
    } else if (metaData.own.state == InferenceRequest::State::Skipped) {
        skipped_++;
    }
    if (metaData.live && !metaData.overRate && !mode_.isSourceLive()) {
        const StreamTime period = mode_.period();
        const std::lock_guard lock(mutex_);
        outages_.noteFrame(metaData.own.state == InferenceRequest::State::Skipped, Clock::now(),
                           period);
    }
    withdrawStaleSubmission(*item.handle);
    if (metaData.own.state != InferenceRequest::State::Failed &&
        core_.latency().recordDelay(ready - item.queued))
        core_.announceLatency();
    GST_CAT_LOG_OBJECT(
        core_.category(), core_.element(), "frame %" GST_TIME_FORMAT ": %s, held for %.1f ms",
        GST_TIME_ARGS(GST_BUFFER_PTS(item.frame.get())),
        item.submission && !hasOwn ? "its result will be late" : outcomeOf(metaData.own),
        inMilliseconds(ready - item.queued));

    metaData.passedModel = true;
    BufferPtr frame = makeWritable(std::move(item.frame));
    InferenceMeta::set(frame.get(),
                       {.payload = std::make_shared<const InferenceMetaData>(std::move(metaData)),
                        .place = item.place,
                        .frame = item.frameSize,
                        .scalers = item.scalers});
    return gst_pad_push(source_, frame.release());
}

/* When the model has overrun, a newer frame is worth more than the one that was prepared. */
void OutputTask::withdrawStaleSubmission(InferenceScheduler::StreamHandle &handle)
{
    const std::shared_ptr<Submission> stale = queue_.staleSubmission();
    if (!stale || !handle.withdraw(*stale))
        return;
    queue_.forgetLate(stale);
    skipped_++;
    GST_CAT_DEBUG_OBJECT(core_.category(), core_.element(),
                         "skipping an earlier frame, which the model did not begin in time");
}

InferenceRequest OutputTask::resultOf(Submission &submission)
{
    if (submission.failure)
        throwFailure(submission);
    const bool failed = submission.request.state == InferenceRequest::State::Failed;
    if (failed || submission.wasLost)
        GST_CAT_DEBUG_OBJECT(core_.category(), core_.element(),
                             "the worker or server was lost, so a frame %s",
                             failed ? "has no result" : "was inferred again");
    if (failed)
        failed_++;
    else
        core_.timing().record(submission.work);
    const std::lock_guard lock(mutex_);
    outages_.noteResult(submission.wasLost);
    return std::move(submission.request);
}

void OutputTask::throwFailure(const Submission &submission)
{
    try {
        std::rethrow_exception(submission.failure);
    } catch (const Error &error) {
        if (!submission.wasLost)
            throw;
        std::unique_lock lock(mutex_);
        outages_.noteResult(true);
        const uint64_t passed = reportedFrames_ = outages_.frames();
        lock.unlock();
        const uint64_t missing = passed + 1 + queue_.frames();
        throw Error(error.kind(), "{} {} no result, and any later video is not read. {}", missing,
                    missing == 1 ? "frame has" : "frames have", error.what());
    }
}

void OutputTask::deliverEvent(EventPtr event)
{
    std::unique_lock lock(mutex_);
    const Flow flow = flow_;
    lock.unlock();

    /* After the last frame there is no call left that could take a failure upstream. */
    const bool fatal = flow.result == GST_FLOW_NOT_LINKED || flow.result < GST_FLOW_EOS;
    if (GST_EVENT_TYPE(event.get()) == GST_EVENT_EOS && fatal && !flow.reported)
        GST_ELEMENT_FLOW_ERROR(core_.element(), flow.result);
    if (GST_EVENT_TYPE(event.get()) == GST_EVENT_EOS && !fatal)
        core_.guardFlow([&] {
            awaitLastResult();
            reportOutages();
            return GST_FLOW_OK;
        });
    gst_pad_push_event(source_, event.release());
}

/* If the last frames had no result, waits to learn whether the model was only slow, or lost. */
void OutputTask::awaitLastResult()
{
    std::unique_lock lock(mutex_);
    const std::optional<Clock::duration> left = outages_.timeLeft();
    lock.unlock();
    if (!left || !queue_.hasLate() || !queue_.waitForLate(*left))
        return;
    const std::vector<std::shared_ptr<Submission>> ended = queue_.takeLate(false);
    for (const std::shared_ptr<Submission> &submission : ended)
        resultOf(*submission);
    lock.lock();
    if (ended.empty())
        outages_.noteTimeout();
}

void OutputTask::reportOutages()
{
    std::unique_lock lock(mutex_);
    const uint64_t frames = outages_.frames();
    const uint64_t missing = frames - std::exchange(reportedFrames_, frames);
    lock.unlock();
    if (missing == 0)
        return;
    const std::string text = fmt::format(
        "{} {} no result, since the model's worker or server was lost or stalled. Run it again, or "
        "set mode=every-frame, so that frames wait.",
        missing, missing == 1 ? "frame has" : "frames have");
    GST_CAT_WARNING_OBJECT(core_.category(), core_.element(), "%s", text.c_str());
    postError(core_.element(), GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_INIT, text.c_str(),
              StructurePtr(gst_structure_new(InferCore::kMissingResults, "frames", G_TYPE_UINT64,
                                             guint64{missing}, nullptr)));
}

} // namespace nnpipe
