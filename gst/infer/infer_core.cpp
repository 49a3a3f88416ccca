#include "gst/infer/infer_core.h"

#include <utility>

#include "gst/common/liveness.h"
#include "gst/common/memory_caps.h"
#include "gst/common/queries.h"
#include "gst/elements.h"
#include "gst/meta/metas.h"
#include "schedule/rate_limiter.h"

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
              {.changed = [this] { queue_.wake(); },
               .lost = [this](const std::string &reason) { queue_.pushWarning(reason); }}),
      output_(*this, source, queue_, mode_)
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
    output_.resetCounts();
    const InferenceSettings settings = loader_.load();
    mode_.configure(settings);
    modelSlot().setInterval(settings.maxRate ? RateLimiter::intervalOf(*settings.maxRate)
                                             : StreamTime());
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
    return active ? output_.start() : gst_pad_stop_task(source_);
}

GstFlowReturn InferCore::chain(BufferPtr frame)
{
    FrameQueue::Item item = itemFor(std::move(frame));
    if (!item.handle || !queue_.waitForRoom(mostQueued()))
        return GST_FLOW_FLUSHING;

    item.queued = Clock::now();
    const std::optional<Clock::duration> longestWait = modelSlot().longestWait();
    item.metaData.live = longestWait.has_value();
    if (item.metaData.own.state == InferenceRequest::State::Prepared)
        submit(item, longestWait);

    /* Other streams keep the model busy, so a frame prepared ahead would only take memory. */
    const std::shared_ptr<Submission> holdsBack =
        !longestWait && item.handle->scheduler().counters().streams > 1 ? item.submission : nullptr;
    if (!queue_.push(std::move(item)) || (holdsBack && !queue_.waitUntilBegun(*holdsBack)))
        return GST_FLOW_FLUSHING;
    return output_.takeFlow();
}

/* The submission takes the request. The frame counts as skipped unless the result comes in time. */
void InferCore::submit(FrameQueue::Item &item, std::optional<Clock::duration> longestWait)
{
    InferenceMetaData &metaData = item.metaData;
    InferenceScheduler::StreamHandle &handle = *item.handle;
    InferenceRequest bare = metaData.own.without(InferenceRequest::State::Skipped);
    item.submission =
        handle.submit(std::exchange(metaData.own, std::move(bare)), mode_.outageTimeout());
    if (!longestWait)
        return;

    item.deadline = item.queued + (metaData.waits ? *longestWait : Clock::duration());
    if (metaData.waits && latency().expectDelay(handle.backlog()))
        announceLatency();
    /* Each other stream may have a turn between any two of its pictures. */
    if (!mode_.isSourceLive())
        output_.noteSubmission(handle.backlog() *
                               static_cast<int>(handle.scheduler().counters().streams));
}

GstFlowReturn InferCore::sinkEvent(EventPtr event)
{
    switch (GST_EVENT_TYPE(event.get())) {
    case GST_EVENT_FLUSH_START: {
        const bool forwarded = gst_pad_push_event(source_, event.release());
        GST_CAT_DEBUG_OBJECT(category(), element(), "flushing the queued frames");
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
        output_.beginSegment();
        break;
    case GST_EVENT_CAPS: {
        GstCaps *caps = nullptr;
        gst_event_parse_caps(event.get(), &caps);
        GST_CAT_INFO_OBJECT(category(), element(), "caps are %" GST_PTR_FORMAT, caps);
        GstVideoInfo info;
        if (readVideoInfo(caps, info))
            mode_.setPeriod(periodOf(info).value_or(StreamTime()));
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
    if (GST_EVENT_TYPE(event.get()) == GST_EVENT_RECONFIGURE)
        output_.noteRelink();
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
        addLatency(query, mostQueued() * mode_.period().count());
    }
    return true;
}

/* The item has no handle if the element is stopping. */
FrameQueue::Item InferCore::itemFor(BufferPtr frame)
{
    const MetaPayload<InferenceMetaData> request = InferenceMeta::get(frame.get());
    const bool usable = request.payload && !request.payload->passedModel;
    std::shared_ptr<InferenceScheduler::StreamHandle> handle =
        usable ? modelSlot().handleFor(*request.payload) : nullptr;
    if (handle) {
        /* The submission takes the inputs, and gives them back to their pool as soon as it can. */
        frame = makeWritable(std::move(frame));
        InferenceMeta::remove(frame.get());
        return {.frame = std::move(frame),
                .metaData = *request.payload,
                .place = request.place,
                .frameSize = request.frame,
                .scalers = request.scalers,
                .handle = std::move(handle),
                .segment = output_.segment()};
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

/* The pipeline's own latency query comes only after the first frame, and may never come. */
void InferCore::askIfLive()
{
    settleMode(hasLiveSource(sink_).value_or(mode_.isSourceLive()));
}

void InferCore::settleMode(bool liveSource)
{
    mode_.setSourceIsLive(liveSource);
    const std::optional<Clock::duration> longestWait = mode_.longestWait();
    modelSlot().setLongestWait(longestWait);
    if (longestWait)
        latency().setCeiling(*longestWait);
    GST_CAT_DEBUG_OBJECT(category(), element(), "the source is %s, and the mode is %s",
                         liveSource ? "live" : "not live", longestWait ? "live" : "every-frame");
}

/* While a live frame waits, the camera must have room for those that come meanwhile. */
size_t InferCore::mostQueued() const
{
    constexpr StreamTime kUnknownPeriod = StreamTime(std::chrono::seconds(1)) / 60;
    const StreamTime period = mode_.period();
    const Clock::duration wait = modelSlot().longestWait().value_or(Clock::duration());
    /* The next frame waits while others run, so the model is never idle between them. */
    const std::shared_ptr<InferenceScheduler::StreamHandle> handle = modelSlot().currentHandle();
    const size_t running = handle ? handle->scheduler().mostConcurrency(mode_.isSourceLive()) : 1;
    return std::min<size_t>(wait / (period > StreamTime() ? period : kUnknownPeriod) + running + 1,
                            kMostQueued);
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
    if (!caps || !readVideoInfo(caps, info))
        return false;
    if (gst_query_get_n_allocation_pools(query) == 0)
        gst_query_add_allocation_pool(query, nullptr, info.size, 0, 0);

    /* Those in the queue, and the one that the task is pushing. */
    const auto held = static_cast<guint>(mostQueued() + 1);
    GST_CAT_DEBUG_OBJECT(category(), element(), "asking upstream for %u more buffers", held);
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

void InferCore::addStats(GstStructure *stats) const
{
    gst_structure_set(stats, "skipped", G_TYPE_UINT64, output_.skippedFrames(), "failed",
                      G_TYPE_UINT64, output_.failedFrames(), "live", G_TYPE_BOOLEAN,
                      static_cast<gboolean>(modelSlot().longestWait().has_value()), nullptr);
    loader_.addStats(stats);
}

void InferCore::propertyChanged(std::string_view property)
{
    if (property == "model")
        loader_.noteChange();
}

} // namespace nnpipe
