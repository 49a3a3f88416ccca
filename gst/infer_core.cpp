#include "infer_core.h"

#include <gst/video/video.h>

#include "elements.h"
#include "metas.h"
#include "queries.h"

namespace nnpipe {

namespace {

/* Those in the queue, and the one that the task is pushing. */
constexpr guint kHeldFrames = InferenceQueue::kMostFrames + 1;

GstFlowReturn flowOf(bool handled)
{
    return handled ? GST_FLOW_OK : GST_FLOW_ERROR;
}

bool isLateReport(GstEvent *event)
{
    if (GST_EVENT_TYPE(event) != GST_EVENT_QOS)
        return false;
    GstQOSType type = GST_QOS_TYPE_OVERFLOW;
    GstClockTimeDiff lateness = 0;
    gst_event_parse_qos(event, &type, nullptr, &lateness, nullptr);
    return type != GST_QOS_TYPE_THROTTLE && lateness > 0;
}

/* Counts that the runtime will not tell are -1. */
void addRuntime(GstStructure *structure, const Model &model)
{
    const SessionInfo &info = model.session().info();
    const auto setText = [&](const char *name, const std::string &text) {
        gst_structure_set(structure, name, G_TYPE_STRING,
                          StringPtr(g_utf8_make_valid(text.c_str(), -1)).get(), nullptr);
    };
    setText("backend", info.backend);
    setText("version", info.runtimeVersion);
    setText("delegate", info.delegate);
    setText("device", info.device);
    setText("offload", info.offload.share() ? info.offload.describe() : "unknown");
    setText("cache", info.cache);
    gst_structure_set(structure, "threads", G_TYPE_UINT, info.threads, "nodes", G_TYPE_INT,
                      info.offload.nodes, "offloaded-nodes", G_TYPE_INT,
                      info.offload.offloadedNodes, "subgraphs", G_TYPE_INT, info.offload.subgraphs,
                      "fell-back", G_TYPE_BOOLEAN, static_cast<gboolean>(model.fellBack()),
                      nullptr);
}

} // namespace

InferCore::InferCore(GstElement *element, GstPad *sink, GstPad *source)
    : ElementCore(element, Section::Inference), sink_(sink), source_(source),
      queue_([this](const std::string &reason) {
          postWarning("The worker is replaced, and frames have no result until then. " + reason);
      })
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
    late_ = false;
    dropped_ = failedFrames_ = 0;

    const Description given = properties().resolve(name());
    if (!given.model)
        throw Error(Fault::Settings,
                    "{} has no model. Set model to an .onnx or .tflite file, a .yaml description, "
                    "or a name from 'nnpipe models'.",
                    name());
    auto loaded = Model::load(given, installation());
    for (const std::string &warning : loaded->warnings())
        postWarning(warning);
    StructurePtr details(gst_structure_new_empty("nnpipe-runtime"));
    addRuntime(details.get(), *loaded);
    postInfo(loaded->describeRuntime(), std::move(details));

    queue_.start();
    const std::lock_guard lock(mutex_);
    model_.swap(loaded);
    return true;
}

void InferCore::announceModel()
{
    gst_pad_push_event(sink_, gst_event_new_reconfigure());
}

void InferCore::unload()
{
    queue_.stop();
    std::shared_ptr<const Model> released;
    const std::lock_guard lock(mutex_);
    model_.swap(released);
}

bool InferCore::activateSource(bool active)
{
    if (active && !model())
        return false;
    queue_.setFlushing(!active);
    if (!active)
        return gst_pad_stop_task(source_);
    beginSegment();
    return gst_pad_start_task(source_, deliverNext, this, nullptr);
}

GstFlowReturn InferCore::chain(BufferPtr frame)
{
    std::shared_ptr<const Inference> request = InferenceMeta::get(frame.get()).payload;
    checkRequest(request.get());

    /*
     * A camera that is faster than the model would fill its own queue, and the sink would then
     * drop every frame as late. Once a sink complains, the newest frame replaces the waiting one.
     */
    if (queue_.isLive() && late_ && queue_.dropWaitingFrame())
        dropped_++;

    std::unique_lock lock(mutex_);
    const uint64_t segment = flow_.segment;
    lock.unlock();
    if (!queue_.pushFrame(std::move(frame), std::move(request), segment))
        return GST_FLOW_FLUSHING;

    lock.lock();
    flow_.reported = true;
    return flow_.result;
}

GstFlowReturn InferCore::sinkEvent(EventPtr event)
{
    switch (GST_EVENT_TYPE(event.get())) {
    case GST_EVENT_FLUSH_START: {
        const bool forwarded = gst_pad_push_event(source_, event.release());
        queue_.setFlushing(true);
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
        const bool paced = gst_video_info_from_caps(&info, caps) && info.fps_n > 0;
        frameDuration_ = paced ? gst_util_uint64_scale_int(GST_SECOND, info.fps_d, info.fps_n) : 0;
        break;
    }
    default:
        break;
    }

    /* A plain refusal would make the source report an error in a pipeline that is only stopping. */
    if (GST_EVENT_IS_SERIALIZED(event.get()))
        return queue_.pushEvent(std::move(event)) ? GST_FLOW_OK : GST_FLOW_FLUSHING;
    return flowOf(gst_pad_event_default(sink_, GST_OBJECT_CAST(element()), event.release()));
}

bool InferCore::sinkQuery(GstQuery *query)
{
    if (Stage *stage = Stage::of(query)) {
        if (stage->model)
            return true;
        stage->model = model();
        stage->stopped = !stage->model;
        if (stage->model)
            gst_pad_peer_query(source_, query);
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
    if (isLateReport(event.get()))
        late_ = true;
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
        queue_.setLive(live);
        addLatency(query, InferenceQueue::kMostFrames * frameDuration_);
    }
    return true;
}

std::shared_ptr<const Model> InferCore::model() const
{
    const std::lock_guard lock(mutex_);
    return model_;
}

void InferCore::checkRequest(const Inference *request) const
{
    const std::shared_ptr<const Model> own = model();
    if (!request || request->hasRun())
        throw Error(Fault::Pipeline,
                    "{} found a frame with {}, but wanted an input for {}. Put an nnpreproc "
                    "directly before each nninfer: nnpreproc ! nninfer model=... ! nnpostproc",
                    name(), request ? "another nninfer's outputs" : "no tensor",
                    own->file().string());
    if (request->model != own)
        throw Error(Fault::Pipeline,
                    "{} found an input that was made for another nninfer's {}, but wanted one for "
                    "its own {}. After a tee, put one nnpreproc in each branch.",
                    name(), request->model->file().string(), own->file().string());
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
                return self.queue_.pushEvent(EventPtr(gst_event_ref(*sticky)));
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

    for (guint i = 0; i < gst_query_get_n_allocation_pools(query); i++) {
        GstBufferPool *pool = nullptr;
        guint size = 0;
        guint least = 0;
        guint most = 0;
        gst_query_parse_nth_allocation_pool(query, i, &pool, &size, &least, &most);
        const ObjectPtr<GstBufferPool> owned(pool);
        gst_query_set_nth_allocation_pool(query, i, pool, size, least + kHeldFrames,
                                          most ? most + kHeldFrames : 0);
    }
    return true;
}

void InferCore::deliverNext(gpointer data) noexcept
{
    auto &self = *static_cast<InferCore *>(data);
    std::optional<InferenceQueue::Item> item = self.queue_.pop();
    if (!item) {
        gst_pad_pause_task(self.source_);
        return;
    }

    if (item->event) {
        self.guard(false, [&] {
            self.deliverEvent(std::move(item->event));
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

GstFlowReturn InferCore::deliverFrame(InferenceQueue::Item &item)
{
    InferenceQueue::Job &job = *item.job;
    if (job.failure)
        std::rethrow_exception(job.failure);
    if (job.inference->failed)
        failedFrames_++;
    else
        /* Time spent waiting for downstream is left out, or a sink's own wait would feed back. */
        recordFrame(job.ended - job.began, job.ended - job.queued);

    BufferPtr frame = makeWritable(std::move(item.frame));
    InferenceMeta::set(frame.get(),
                       {std::move(job.inference), InferenceMeta::get(frame.get()).place});
    return gst_pad_push(source_, frame.release());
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
    gst_pad_push_event(source_, event.release());
}

void InferCore::addStats(GstStructure *stats) const
{
    gst_structure_set(stats, "dropped", G_TYPE_UINT64, dropped_.load(), "failed", G_TYPE_UINT64,
                      failedFrames_.load(), nullptr);
    const std::shared_ptr<const Model> loaded = model();
    if (!loaded)
        return;
    addRuntime(stats, *loaded);
    const SessionCounters counters = loaded->session().counters();
    gst_structure_set(stats, "tensor-allocations", G_TYPE_UINT64, counters.allocations,
                      "tensor-copies", G_TYPE_UINT64, counters.copies, "restarts", G_TYPE_UINT64,
                      counters.restarts, "worker-pid", G_TYPE_INT, counters.worker, nullptr);
}

} // namespace nnpipe
