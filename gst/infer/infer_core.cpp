#include "gst/infer/infer_core.h"

#include <utility>

#include "gst/common/liveness.h"
#include "gst/common/queries.h"
#include "gst/common/video_frame.h"
#include "gst/elements.h"
#include "gst/meta/metas.h"

namespace nnpipe {

namespace {

/* A V4L2 device has at most 32 buffers. */
constexpr size_t kMostQueued = 16;

GstFlowReturn flowOf(bool handled)
{
    return handled ? GST_FLOW_OK : GST_FLOW_ERROR;
}

} // namespace

InferCore::InferCore(GstElement *element, GstPad *sink, GstPad *source)
    : ElementCore(element, Section::Inference), sink_(sink), source_(source),
      loader_(*this, sink, source,
              {[this] { queue_.wake(); },
               [this](const std::string &reason) { queue_.pushWarning(reason); }})
{
}

bool InferCore::validate()
{
    beginRun();
    const Description given = properties().resolve(name());
    /* The model may still be set in READY. */
    if (given.model)
        findModel(*given.model, installation());
    return true;
}

bool InferCore::load()
{
    beginRun();
    skipped_ = failedFrames_ = 0;
    InferenceSettings settings = loader_.load();
    const std::lock_guard lock(mutex_);
    mode_ = std::move(settings.mode);
    maxLatency_ = std::chrono::milliseconds(settings.maxLatency.valueOr(kDefaultMaxLatency));
    outageTimeout_ = std::chrono::round<std::chrono::milliseconds>(
        std::chrono::duration<float>(settings.outageTimeout.valueOr(kDefaultOutageTimeout)));
    liveSource_ = false;
    outages_ = {};
    reportedFrames_ = 0;
    return true;
}

void InferCore::announceModel()
{
    gst_pad_push_event(sink_, gst_event_new_reconfigure());
}

void InferCore::unload()
{
    queue_.setFlushing(true);
    loader_.unload();
}

bool InferCore::activateSource(bool active)
{
    if (active && !modelSlot().currentHandle())
        return false;
    queue_.setFlushing(!active);
    if (!active)
        return gst_pad_stop_task(source_);
    beginSegment();
    return gst_pad_start_task(source_, deliverNext, this, nullptr);
}

GstFlowReturn InferCore::chain(BufferPtr frame)
{
    FrameQueue::Item item = itemFor(std::move(frame));
    if (!item.handle || !queue_.waitForRoom(mostQueued()))
        return GST_FLOW_FLUSHING;

    item.queued = Clock::now();
    const std::optional<Clock::duration> longestWait = modelSlot().longestWait();
    item.work.live = longestWait.has_value();
    if (item.work.own.state == InferenceRequest::State::Prepared) {
        InferenceRequest bare = item.work.own.without(InferenceRequest::State::Skipped);
        item.job =
            item.handle->submit(std::exchange(item.work.own, std::move(bare)), outageTimeout());
        if (longestWait)
            item.deadline = item.queued + (item.work.waits ? *longestWait : Clock::duration());
        if (longestWait && item.work.waits && timing().expectDelay(item.handle->backlog()))
            announceLatency();
        if (longestWait && !liveSource_) {
            /* Each other stream may have a turn between any two of its pictures. */
            const Clock::duration expected =
                item.handle->backlog() *
                static_cast<int>(item.handle->scheduler().counters().streams);
            const std::lock_guard lock(mutex_);
            outages_.noteSubmission(expected);
        }
    }

    /* Other streams keep the model busy, so a frame prepared ahead would only take memory. */
    const std::shared_ptr<InferenceJob> holdsBack =
        !longestWait && item.handle->scheduler().counters().streams > 1 ? item.job : nullptr;
    if (!queue_.push(std::move(item)) || (holdsBack && !queue_.waitUntilBegun(*holdsBack)))
        return GST_FLOW_FLUSHING;

    const std::lock_guard lock(mutex_);
    flow_.reported = true;
    return flow_.result;
}

GstFlowReturn InferCore::sinkEvent(EventPtr event)
{
    switch (GST_EVENT_TYPE(event.get())) {
    case GST_EVENT_FLUSH_START: {
        const bool forwarded = gst_pad_push_event(source_, event.release());
        queue_.setFlushing(true);
        if (const std::shared_ptr<InferenceScheduler::StreamHandle> handle =
                modelSlot().currentHandle())
            handle->clear();
        gst_pad_pause_task(source_);
        return flowOf(forwarded);
    }
    case GST_EVENT_FLUSH_STOP:
        return flowOf(stopFlushing(std::move(event)));
    case GST_EVENT_STREAM_START:
    case GST_EVENT_SEGMENT:
        beginSegment();
        break;
    case GST_EVENT_CAPS: {
        GstCaps *caps = nullptr;
        gst_event_parse_caps(event.get(), &caps);
        GstVideoInfo info;
        if (gst_video_info_from_caps(&info, caps))
            period_ = periodOf(info).value_or(StreamTime());
        askIfLive();
        break;
    }
    default:
        break;
    }

    /* A plain refusal would make the source report an error in a pipeline that is only stopping. */
    if (GST_EVENT_IS_SERIALIZED(event.get()))
        return queue_.push({.event = std::move(event)}) ? GST_FLOW_OK : GST_FLOW_FLUSHING;
    return flowOf(gst_pad_event_default(sink_, GST_OBJECT_CAST(element()), event.release()));
}

bool InferCore::sinkQuery(GstQuery *query)
{
    if (ModelQuery *modelQuery = ModelQuery::of(query)) {
        if (modelQuery->modelSlot)
            return true;
        modelQuery->modelSlot = loader_.modelSlot();
        if (modelSlot().currentHandle()) {
            askIfLive();
            gst_pad_peer_query(source_, query);
        }
        return true;
    }

    if (GST_QUERY_IS_SERIALIZED(query) && !queue_.waitUntilDelivered())
        return false;
    if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION)
        return answerAllocation(query);
    return gst_pad_query_default(sink_, GST_OBJECT_CAST(element()), query);
}

bool InferCore::sourceEvent(EventPtr event)
{
    if (GST_EVENT_TYPE(event.get()) == GST_EVENT_RECONFIGURE) {
        const std::lock_guard lock(mutex_);
        if (flow_.result == GST_FLOW_NOT_LINKED)
            flow_.result = GST_FLOW_OK;
    }
    return gst_pad_event_default(source_, GST_OBJECT_CAST(element()), event.release());
}

bool InferCore::sourceQuery(GstQuery *query)
{
    if (!gst_pad_query_default(source_, GST_OBJECT_CAST(element()), query))
        return false;
    if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY) {
        gboolean live = FALSE;
        gst_query_parse_latency(query, &live, nullptr, nullptr);
        settleMode(live);
        addLatency(query, mostQueued() * period_.load().count());
    }
    return true;
}

/* The item has no stream if the element is stopping. */
FrameQueue::Item InferCore::itemFor(BufferPtr frame)
{
    const MetaPayload<InferenceMetaData> request = InferenceMeta::get(frame.get());
    const bool usable = request.payload && !request.payload->passedModel;
    std::shared_ptr<InferenceScheduler::StreamHandle> handle =
        usable ? modelSlot().handleFor(*request.payload) : nullptr;
    if (handle) {
        /* The job takes the inputs, and gives them back to their pool as soon as it can. */
        frame = makeWritable(std::move(frame));
        InferenceMeta::remove(frame.get());
        const std::lock_guard lock(mutex_);
        return {.frame = std::move(frame),
                .work = *request.payload,
                .place = request.place,
                .frameSize = request.frame,
                .scalers = request.scalers,
                .handle = std::move(handle),
                .segment = flow_.segment};
    }

    const std::shared_ptr<const Model> own = modelSlot().current().model;
    if (!own)
        return {};
    if (!usable)
        throw Error(ErrorKind::Pipeline,
                    "{} found a frame with {}, but wanted an input for {}. Put an nnpreproc "
                    "directly before each nninfer: nnpreproc ! nninfer model=... ! nnpostproc",
                    name(), request.payload ? "another nninfer's outputs" : "no tensor",
                    own->file().string());
    throw Error(ErrorKind::Pipeline,
                "{} found an input that was made for another nninfer's {}, but wanted one for "
                "its own {}. After a tee, put one nnpreproc in each branch.",
                name(), request.payload->own.model->file().string(), own->file().string());
}

/* A pipeline asks for the latency only after the first frame, and only if a sink is synchronised.
 */
void InferCore::askIfLive()
{
    settleMode(hasLiveSource(sink_).value_or(liveSource_));
}

void InferCore::settleMode(bool liveSource)
{
    liveSource_ = liveSource;
    std::unique_lock lock(mutex_);
    const bool live = mode_ ? *mode_ == Mode::Live : liveSource;
    const Clock::duration longest = maxLatency_;
    lock.unlock();
    modelSlot().setLongestWait(live ? std::optional(longest) : std::nullopt);
    if (live)
        timing().setCeiling(longest);
}

/* A camera's next frame is worth more than one that was lost. */
std::optional<Clock::duration> InferCore::outageTimeout() const
{
    const std::lock_guard lock(mutex_);
    return liveSource_ ? std::nullopt : std::optional(outageTimeout_);
}

/* While a live frame waits, the camera must have room for those that come meanwhile. */
size_t InferCore::mostQueued() const
{
    constexpr StreamTime kUnknownPeriod = StreamTime(std::chrono::seconds(1)) / 60;
    const StreamTime period = period_;
    const Clock::duration wait = modelSlot().longestWait().value_or(Clock::duration());
    /* The next frame waits while others run, so the model is never idle between them. */
    const std::shared_ptr<InferenceScheduler::StreamHandle> handle = modelSlot().currentHandle();
    const size_t running = handle ? handle->scheduler().instances() : 1;
    return std::min<size_t>(wait / (period > StreamTime() ? period : kUnknownPeriod) + running + 1,
                            kMostQueued);
}

void InferCore::beginSegment()
{
    const std::lock_guard lock(mutex_);
    flow_ = {.segment = flow_.segment + 1};
}

bool InferCore::stopFlushing(EventPtr event)
{
    /* A flush may end without having started, and then the task is still running. */
    queue_.setFlushing(true);
    gst_pad_pause_task(source_);
    const bool forwarded = gst_pad_push_event(source_, event.release());
    if (!gst_pad_is_active(source_) || !activateSource(true))
        return false;

    /* Upstream does not repeat the sticky events that the flush took out of the queue. */
    gst_pad_sticky_events_foreach(
        sink_,
        [](GstPad *, GstEvent **sticky, gpointer data) -> gboolean {
            auto &self = *static_cast<InferCore *>(data);
            const EventPtr sent(gst_pad_get_sticky_event(self.source_, GST_EVENT_TYPE(*sticky), 0));
            return sent.get() == *sticky || self.guard(false, [&] {
                return self.queue_.push({.event = EventPtr(gst_event_ref(*sticky))});
            });
        },
        this);
    return forwarded;
}

/* Asks for as many more buffers as are held here, so that a bounded pool does not run dry. */
bool InferCore::answerAllocation(GstQuery *query)
{
    gst_pad_peer_query(source_, query);

    GstCaps *caps = nullptr;
    gst_query_parse_allocation(query, &caps, nullptr);
    GstVideoInfo info;
    if (!caps || !gst_video_info_from_caps(&info, caps))
        return false;
    if (gst_query_get_n_allocation_pools(query) == 0)
        gst_query_add_allocation_pool(query, nullptr, info.size, 0, 0);

    /* Those in the queue, and the one that the task is pushing. */
    const auto held = static_cast<guint>(mostQueued() + 1);
    for (guint i = 0; i < gst_query_get_n_allocation_pools(query); i++) {
        GstBufferPool *pool = nullptr;
        guint size = 0;
        guint least = 0;
        guint most = 0;
        gst_query_parse_nth_allocation_pool(query, i, &pool, &size, &least, &most);
        const ObjectPtr<GstBufferPool> owned(pool);
        gst_query_set_nth_allocation_pool(query, i, pool, size, least + held,
                                          most ? most + held : 0);
    }
    return true;
}

void InferCore::deliverNext(gpointer data) noexcept
{
    auto &self = *static_cast<InferCore *>(data);
    std::optional<FrameQueue::Item> item = self.queue_.pop();
    if (!item) {
        gst_pad_pause_task(self.source_);
        return;
    }

    if (!item->frame) {
        self.guard(false, [&] {
            if (item->event)
                self.deliverEvent(std::move(item->event));
            else
                self.postWarning(item->warning);
            return true;
        });
    } else {
        const GstFlowReturn result = self.guardFlow([&] { return self.deliverFrame(*item); });
        const std::lock_guard lock(self.mutex_);
        if (item->segment == self.flow_.segment && result != self.flow_.result)
            self.flow_ = {result, item->segment, false};
    }
    item.reset();
    self.queue_.markDelivered();
}

GstFlowReturn InferCore::deliverFrame(FrameQueue::Item &item)
{
    InferenceMetaData &metaData = item.work;
    const bool hasOwn = item.job && item.job->state == InferenceJob::State::Ended;
    for (const std::shared_ptr<InferenceJob> &late : queue_.takeLate(hasOwn))
        metaData.late.push_back(resultOf(*late));

    /* Time spent waiting for downstream is left out, or a sink's own wait would feed back. */
    Clock::time_point ready = item.deadline.value_or(item.queued);
    if (hasOwn) {
        metaData.own = resultOf(*item.job);
        ready = std::min(item.job->ended, item.deadline.value_or(item.job->ended));
    } else if (item.job) {
        /* It was admitted to begin within a frame's time, or before its deadline. */
        queue_.keepLate({item.job, metaData.waits ? ready : ready + 2 * metaData.period});
    } else if (metaData.own.state == InferenceRequest::State::Skipped) {
        skipped_++;
    }
    if (metaData.live && !liveSource_)
        noteFrame(metaData.own.state == InferenceRequest::State::Skipped);
    /* When the model has overrun, a newer frame is worth more than the one that was prepared. */
    if (const std::shared_ptr<InferenceJob> stale = queue_.staleJob();
        stale && item.handle->withdraw(*stale)) {
        queue_.forgetLate(stale);
        skipped_++;
    }
    if (metaData.own.state != InferenceRequest::State::Failed &&
        timing().recordDelay(ready - item.queued))
        announceLatency();

    metaData.passedModel = true;
    BufferPtr frame = makeWritable(std::move(item.frame));
    InferenceMeta::set(frame.get(), {std::make_shared<const InferenceMetaData>(std::move(metaData)),
                                     item.place, item.frameSize, 0, item.scalers});
    return gst_pad_push(source_, frame.release());
}

InferenceRequest InferCore::resultOf(InferenceJob &job)
{
    if (job.failure)
        throwFailure(job);
    if (job.request.state == InferenceRequest::State::Failed)
        failedFrames_++;
    else
        timing().recordWork(job.work);
    const std::lock_guard lock(mutex_);
    outages_.noteResult(job.wasLost);
    return std::move(job.request);
}

void InferCore::throwFailure(const InferenceJob &job)
{
    try {
        std::rethrow_exception(job.failure);
    } catch (const Error &error) {
        if (!job.wasLost)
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

void InferCore::deliverEvent(EventPtr event)
{
    std::unique_lock lock(mutex_);
    const Flow flow = flow_;
    lock.unlock();

    /* After the last frame there is no call left that could take a failure upstream. */
    const bool fatal = flow.result == GST_FLOW_NOT_LINKED || flow.result < GST_FLOW_EOS;
    if (GST_EVENT_TYPE(event.get()) == GST_EVENT_EOS && fatal && !flow.reported)
        GST_ELEMENT_FLOW_ERROR(element(), flow.result);
    if (GST_EVENT_TYPE(event.get()) == GST_EVENT_EOS && !fatal)
        guardFlow([&] {
            awaitLastResult();
            reportOutages();
            return GST_FLOW_OK;
        });
    gst_pad_push_event(source_, event.release());
}

void InferCore::noteFrame(bool lacksResult)
{
    const std::lock_guard lock(mutex_);
    outages_.noteFrame(lacksResult, Clock::now(), period_.load());
}

/* Only the run that the last frames passed by can show whether it was slow or lost. */
void InferCore::awaitLastResult()
{
    std::unique_lock lock(mutex_);
    const std::optional<Clock::duration> left = outages_.timeLeft();
    lock.unlock();
    if (!left || !queue_.hasLate() || !queue_.waitForLate(*left))
        return;
    const std::vector<std::shared_ptr<InferenceJob>> ended = queue_.takeLate(false);
    for (const std::shared_ptr<InferenceJob> &job : ended)
        resultOf(*job);
    lock.lock();
    if (ended.empty())
        outages_.noteTimeout();
}

void InferCore::reportOutages()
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
    gst_element_message_full_with_details(
        element(), GST_MESSAGE_ERROR, GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_INIT,
        g_strdup(text.c_str()), nullptr, __FILE__, GST_FUNCTION, __LINE__,
        gst_structure_new(kMissingResults, "frames", G_TYPE_UINT64, guint64{missing}, nullptr));
}

void InferCore::addStats(GstStructure *stats) const
{
    std::unique_lock lock(mutex_);
    const guint64 failed = failedFrames_ + outages_.frames();
    lock.unlock();
    gst_structure_set(stats, "skipped", G_TYPE_UINT64, skipped_.load(), "failed", G_TYPE_UINT64,
                      failed, "live", G_TYPE_BOOLEAN,
                      static_cast<gboolean>(modelSlot().longestWait().has_value()), nullptr);
    loader_.addStats(stats);
}

void InferCore::propertyChanged(std::string_view property)
{
    if (property == "model")
        loader_.noteChange();
}

} // namespace nnpipe
