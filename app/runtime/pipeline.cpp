#include "app/runtime/pipeline.h"

#include <algorithm>

#include "app/config/secrets.h"
#include "app/runtime/element_maker.h"
#include "base/files.h"
#include "base/text.h"
#include "gst/elements.h"
#include "gst/infer/infer_core.h"
#include "gst/source/orientation_tags.h"
#include "gst/source/picture_watch.h"

namespace nnpipe::app {

namespace {

/* What the queues between here and an output may hold of a bounded pool. */
constexpr guint kFramesHeld = 12;

/* Null if an error has none, and for any other message. */
const GstStructure *detailsOf(GstMessage *message)
{
    const GstStructure *details = nullptr;
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
        gst_message_parse_error_details(message, &details);
    else if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING)
        gst_message_parse_warning_details(message, &details);
    return details;
}

/* GStreamer's own elements put the cause in the debug text, after the place in their source. */
Failure failureIn(GstMessage *message)
{
    GError *given = nullptr;
    char *details = nullptr;
    gst_structure_get(gst_message_get_structure(message), "gerror", G_TYPE_ERROR, &given, "debug",
                      G_TYPE_STRING, &details, nullptr);
    const Handle<GError, g_error_free> error(given);
    const StringPtr debug(details);
    Failure failure{error->message, error->domain, error->code};
    if (int flow = 0;
        detailsOf(message) && gst_structure_get_int(detailsOf(message), "flow-return", &flow))
        failure.flow = static_cast<GstFlowReturn>(flow);
    if (const std::vector<std::string> lines = words(debug ? debug.get() : "", "\n");
        lines.size() > 1) {
        const std::string what = failure.text.substr(0, failure.text.find_last_not_of('.') + 1);
        const std::string cause = join({lines.begin() + 1, lines.end()}, "; ");
        failure.text = toLower(cause).starts_with(toLower(what))
                           ? cause + "."
                           : fmt::format("{} ({}).", what, cause);
    }
    return failure;
}

bool hasDetails(GstMessage *message, const char *name)
{
    const GstStructure *details = detailsOf(message);
    return details && gst_structure_has_name(details, name);
}

ObjectPtr<GstBus> busOf(GstElement *pipeline)
{
    return ObjectPtr<GstBus>(gst_element_get_bus(pipeline));
}

/* The source owns this, since another thread may destroy the Pipeline during a callback. */
struct BusWatch {
    ObjectPtr<GstElement> pipeline;
    MainLoop &loop;
};

gboolean onBusMessage(GstBus *, GstMessage *message, gpointer data) noexcept
{
    const auto &watch = *static_cast<BusWatch *>(data);
    /* This takes the state lock, which an element that hangs while starting or stopping holds. */
    const auto recalculate = [](GstElement *pipeline, gpointer) {
        gst_bin_recalculate_latency(GST_BIN(pipeline));
    };
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_LATENCY)
        gst_element_call_async(watch.pipeline.get(), recalculate, nullptr, nullptr);
    else
        watch.loop.wake();
    return G_SOURCE_CONTINUE;
}

SourcePtr watchBus(GstElement *pipeline, MainLoop &loop)
{
    SourcePtr source(gst_bus_create_watch(busOf(pipeline).get()));
    g_source_set_callback(
        source.get(), G_SOURCE_FUNC(onBusMessage),
        new BusWatch{ObjectPtr<GstElement>(GST_ELEMENT(gst_object_ref(pipeline))), loop},
        [](gpointer watch) { delete static_cast<BusWatch *>(watch); });
    g_source_attach(source.get(), loop.context());
    return source;
}

/* How far GStreamer's system clock is ahead of the standard one. Both are monotonic. */
std::chrono::nanoseconds clockOffset()
{
    static const std::chrono::nanoseconds offset =
        std::chrono::nanoseconds(
            gst_clock_get_time(ObjectPtr<GstClock>(gst_system_clock_obtain()).get())) -
        Clock::now().time_since_epoch();
    return offset;
}

void answerAllocation(GstQuery *query)
{
    GstCaps *caps = nullptr;
    GstVideoInfo info;
    gst_query_parse_allocation(query, &caps, nullptr);
    if (caps && gst_video_info_from_caps(&info, caps))
        gst_query_add_allocation_pool(query, nullptr, info.size, kFramesHeld, 0);
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
}

} // namespace

Pipeline::Pipeline(const std::string &name, Console &console) : Pipeline(name, console, nullptr) {}

Pipeline::Pipeline(const std::string &name, const Context &context)
    : Pipeline(name, context.console, &context.loop)
{
}

Pipeline::Pipeline(const std::string &name, Console &console, MainLoop *loop)
    : console_(console), loop_(loop),
      pipeline_(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(name.c_str())))),
      watch_(loop ? watchBus(element(), *loop) : nullptr)
{
    const auto handler = [](GstBus *, GstMessage *message, gpointer data) noexcept {
        auto &self = *static_cast<Pipeline *>(data);
        if (self.record(message) && self.loop_)
            return GST_BUS_PASS;
        gst_message_unref(message);
        return GST_BUS_DROP;
    };
    gst_bus_set_sync_handler(busOf(element()).get(), handler, this, nullptr);
}

/* The watch may hold the GstPipeline for a moment longer, and its queued messages hold it too. */
Pipeline::~Pipeline()
{
    stop();
    const ObjectPtr<GstBus> bus = busOf(element());
    gst_bus_set_flushing(bus.get(), TRUE);
    gst_bus_set_sync_handler(bus.get(), nullptr, nullptr, nullptr);
}

GstElement *Pipeline::append(const ElementList &elements, GstElement *last)
{
    return appendElements(element(), elements, last);
}

/* An appsink would keep a reference, and the frame could then not be drawn on in place. */
void Pipeline::deliver(GstElement *last, Receiver receiver)
{
    GstElement *sink =
        append({caps("video/x-raw"), {"fakesink", {{"sync", "false"}, {"async", "false"}}}}, last);
    const auto probe = [](GstPad *pad, GstPadProbeInfo *info, gpointer data) noexcept {
        auto &frameSink = *static_cast<FrameSink *>(data);
        try {
            return frameSink.handle(pad, info);
        } catch (const std::exception &error) {
            frameSink.pipeline.fail({error.what()});
            GST_PAD_PROBE_INFO_FLOW_RETURN(info) = GST_FLOW_EOS;
            return GST_PAD_PROBE_INFO_TYPE(info) & GST_PAD_PROBE_TYPE_BUFFER ? GST_PAD_PROBE_HANDLED
                                                                             : GST_PAD_PROBE_OK;
        }
    };
    gst_pad_add_probe(ObjectPtr<GstPad>(gst_element_get_static_pad(sink, "sink")).get(),
                      static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BUFFER |
                                                   GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM |
                                                   GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM),
                      probe, &frameSinks_.emplace_back(*this, std::move(receiver)), nullptr);
}

GstPadProbeReturn Pipeline::FrameSink::handle(GstPad *pad, GstPadProbeInfo *probe)
{
    if (probe->type & GST_PAD_PROBE_TYPE_BUFFER) {
        BufferPtr buffer = makeWritable(BufferPtr(GST_PAD_PROBE_INFO_BUFFER(probe)));
        const GstVideoInfo &info = format.info;
        if (!format.caps || std::max(info.width, info.height) > kLongestFrameSide)
            throw Error(
                ErrorKind::Pipeline,
                "Found frames of {}x{}, but a side must be from 1 to {}. Scale them down first.",
                info.width, info.height, kLongestFrameSide);
        buffer->pts = segment.format == GST_FORMAT_TIME && GST_BUFFER_PTS_IS_VALID(buffer.get())
                          ? gst_segment_to_running_time(&segment, GST_FORMAT_TIME, buffer->pts)
                          : GST_CLOCK_TIME_NONE;
        buffer->dts = GST_CLOCK_TIME_NONE;
        /* A source that is not turned upright, such as a mirrored one, is still inferred upright.
         */
        if (const Orientation left = orientationAt(pad, buffer.get()); left.turns())
            setOrientationOf(buffer.get(), left);
        const bool wanted = receiver.take(format.withBuffer(std::move(buffer)));
        GST_PAD_PROBE_INFO_FLOW_RETURN(probe) = wanted ? GST_FLOW_OK : GST_FLOW_EOS;
        return GST_PAD_PROBE_HANDLED;
    }
    if (probe->type & GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM) {
        if (GST_QUERY_TYPE(GST_PAD_PROBE_INFO_QUERY(probe)) != GST_QUERY_ALLOCATION)
            return GST_PAD_PROBE_OK;
        answerAllocation(GST_PAD_PROBE_INFO_QUERY(probe));
        return GST_PAD_PROBE_HANDLED;
    }

    GstEvent *event = GST_PAD_PROBE_INFO_EVENT(probe);
    if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
        GstCaps *given = nullptr;
        gst_event_parse_caps(event, &given);
        format = {};
        if (GstVideoInfo info; gst_video_info_from_caps(&info, given))
            format = formatWithDefaults(given, info);
    } else if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) {
        gst_event_copy_segment(event, &segment);
    } else if (GST_EVENT_TYPE(event) == GST_EVENT_EOS && receiver.end) {
        receiver.end();
    }
    return GST_PAD_PROBE_OK;
}

ObjectPtr<GstElement> Pipeline::find(const std::string &name) const
{
    return ObjectPtr<GstElement>(gst_bin_get_by_name(GST_BIN(element()), name.c_str()));
}

void Pipeline::forEachElement(const std::function<void(GstElement *)> &visit) const
{
    nnpipe::forEachElement(element(), visit);
}

void Pipeline::configureElements(void (*configure)(GstElement *))
{
    forEachElementFromNowOn(element(), configure);
}

void Pipeline::shareClock(std::optional<Clock::time_point> base)
{
    gst_pipeline_use_clock(GST_PIPELINE(element()),
                           ObjectPtr<GstClock>(gst_system_clock_obtain()).get());
    if (!base)
        return;
    /* With no start time, a pipeline leaves its base time as it is. */
    gst_element_set_start_time(element(), GST_CLOCK_TIME_NONE);
    gst_element_set_base_time(element(), (base->time_since_epoch() + clockOffset()).count());
}

Clock::time_point Pipeline::baseTime() const
{
    return Clock::time_point(std::chrono::nanoseconds(gst_element_get_base_time(element())) -
                             clockOffset());
}

void Pipeline::start()
{
    if (gst_element_set_state(element(), GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
        fail({"An element would not start, and gave no reason. Run again with GST_DEBUG=3."});
}

void Pipeline::stop()
{
    gst_element_set_state(element(), GST_STATE_NULL);
}

void Pipeline::writeGraph() const
{
    const char *folder = g_getenv("GST_DEBUG_DUMP_DOT_DIR");
    const Path file =
        Path(folder ? folder : "") / fmt::format("{}.dot", GST_OBJECT_NAME(element()));
    const StringPtr graph(gst_debug_bin_to_dot_data(GST_BIN(element()), GST_DEBUG_GRAPH_SHOW_ALL));
    try {
        writeFile(file, hideSecrets(graph.get()));
    } catch (const Error &error) {
        console_.say(Level::Warning, error.what());
    }
}

std::optional<Failure> Pipeline::failure() const
{
    const std::lock_guard lock(mutex_);
    return failure_;
}

std::optional<Failure> Pipeline::takeNewFailure() const
{
    const std::lock_guard lock(mutex_);
    return failure_ && !std::exchange(failureTaken_, true) ? failure_ : std::nullopt;
}

bool Pipeline::record(GstMessage *message)
{
    GstObject *sender = GST_MESSAGE_SRC(message);
    const bool ours = sender && (sender == GST_OBJECT(element()) ||
                                 g_str_has_prefix(G_OBJECT_TYPE_NAME(sender), "GstNn"));
    switch (GST_MESSAGE_TYPE(message)) {
    case GST_MESSAGE_EOS:
        endTime_ = Clock::now();
        notify();
        return true;
    case GST_MESSAGE_LATENCY:
        return true;
    case GST_MESSAGE_ERROR:
        /* The stream is whole and may end in good order. The flow graph reports the number. */
        if (!hasDetails(message, InferCore::kMissingResults))
            keepFailure(failureIn(message));
        return true;
    /* Our notes say what was assumed, which is worth as much as a warning. Others' are routine. */
    case GST_MESSAGE_INFO:
    case GST_MESSAGE_WARNING: {
        const std::string text = failureIn(message).text;
        console_.sayOnce(ours ? Level::Warning : Level::Info, text);
        const bool isOfCode = hasDetails(message, kUserCodeFailed);
        if (isOfCode || (GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING && sender &&
                         G_OBJECT_TYPE(sender) == gst_nn_infer_get_type() &&
                         GST_STATE(sender) == GST_STATE_PLAYING))
            modelWarning_.note(text);
        if (isOfCode)
            codeFailures_++;
        break;
    }
    case GST_MESSAGE_ELEMENT:
        if (guint status = 0;
            gst_message_has_name(message, "http-headers") &&
            gst_structure_get_uint(gst_message_get_structure(message), "http-status-code", &status))
            refused_ = refused_ || status >= 400;
        break;
    default:
        break;
    }
    return false;
}

void Pipeline::fail(Failure failure)
{
    keepFailure(std::move(failure));
    if (loop_)
        loop_->wake();
}

void Pipeline::keepFailure(Failure failure)
{
    std::unique_lock lock(mutex_);
    if (!failure_)
        failure_ = std::move(failure);
    lock.unlock();
    notify();
}

void Pipeline::notify() const
{
    const std::lock_guard lock(mutex_);
    notifications_++;
    notified_.notify_all();
}

/* `ready` is called without the lock, since it may take an element's. */
void Pipeline::wait(Clock::time_point deadline, const std::stop_token &stop,
                    const std::function<bool()> &ready) const
{
    std::unique_lock lock(mutex_);
    for (;;) {
        const uint64_t seen = notifications_;
        lock.unlock();
        if (isDone() || (ready && ready()))
            return;
        lock.lock();
        if (!notified_.wait_until(lock, stop, deadline, [&] { return notifications_ != seen; }))
            return;
    }
}

} // namespace nnpipe::app
