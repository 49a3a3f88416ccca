#include "app/runtime/pipeline.h"

#include <algorithm>

#include <gst/app/app.h>

#include "app/config/secrets.h"
#include "app/runtime/element_maker.h"
#include "base/files.h"
#include "base/text.h"
#include "gst/infer/infer_core.h"

namespace nnpipe::app {

namespace {

/* What the queues between here and an output may hold of a bounded pool. */
constexpr guint kFramesHeld = 12;
/* For the frames that wait in a deep frame source. */
constexpr size_t kMostBytes = size_t{64} << 20;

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
    if (const std::vector<std::string> lines = words(debug ? debug.get() : "", "\n");
        lines.size() > 1) {
        const bool stopped = failure.text.ends_with('.');
        failure.text =
            fmt::format("{} ({}).", failure.text.substr(0, failure.text.size() - (stopped ? 1 : 0)),
                        join({lines.begin() + 1, lines.end()}, "; "));
    }
    return failure;
}

bool tellsOfMissingResults(GstMessage *error)
{
    const GstStructure *details = nullptr;
    gst_message_parse_error_details(error, &details);
    return details && gst_structure_has_name(details, InferCore::kMissingResults);
}

/* How far GStreamer's system clock is ahead of the standard one. Both are monotonic. */
std::chrono::nanoseconds clockOffset()
{
    static const std::chrono::nanoseconds offset =
        std::chrono::nanoseconds(
            gst_clock_get_time(ObjectPtr<GstClock>(gst_system_clock_obtain()).get())) -
        std::chrono::steady_clock::now().time_since_epoch();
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

Pipeline::Pipeline(const std::string &name, Console &console)
    : console_(console), pipeline_(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(name.c_str()))))
{
    const auto handler = [](GstBus *, GstMessage *message, gpointer self) noexcept {
        const MessagePtr owned(message);
        static_cast<Pipeline *>(self)->hear(message);
        return GST_BUS_DROP;
    };
    gst_bus_set_sync_handler(ObjectPtr<GstBus>(gst_element_get_bus(element())).get(), handler, this,
                             nullptr);
}

GstElement *Pipeline::append(const ElementList &elements, GstElement *last)
{
    for (const ElementSpec &node : elements) {
        const ObjectPtr<GstElement> next = makeElement(node);
        if (!gst_bin_add(GST_BIN(element()), next.get()))
            throw Error(ErrorKind::Pipeline, "Two elements are called {}. Rename one.",
                        GST_OBJECT_NAME(next.get()));
        if (last)
            linkElements(last, next.get());
        for (const Property &property : node.properties) {
            if (isForPad(property))
                setProperty(next.get(), property);
        }
        last = next.get();
    }
    return last;
}

/* An appsink would keep a reference, and the frame could then not be drawn on in place. */
void Pipeline::deliver(GstElement *last, Receiver receiver)
{
    GstElement *sink =
        append({caps("video/x-raw"), {"fakesink", {{"sync", "false"}, {"async", "false"}}}}, last);
    const auto probe = [](GstPad *, GstPadProbeInfo *info, gpointer data) noexcept {
        auto &frameSink = *static_cast<FrameSink *>(data);
        try {
            return frameSink.handle(info);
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

GstPadProbeReturn Pipeline::FrameSink::handle(GstPadProbeInfo *probe)
{
    if (probe->type & GST_PAD_PROBE_TYPE_BUFFER) {
        BufferPtr buffer = makeWritable(BufferPtr(GST_PAD_PROBE_INFO_BUFFER(probe)));
        if (!info.finfo || std::max(info.width, info.height) > kLongestFrameSide)
            throw Error(
                ErrorKind::Pipeline,
                "Found frames of {}x{}, but a side must be from 1 to {}. Scale them down first.",
                info.width, info.height, kLongestFrameSide);
        buffer->pts = segment.format == GST_FORMAT_TIME && GST_BUFFER_PTS_IS_VALID(buffer.get())
                          ? gst_segment_to_running_time(&segment, GST_FORMAT_TIME, buffer->pts)
                          : GST_CLOCK_TIME_NONE;
        buffer->dts = GST_CLOCK_TIME_NONE;
        const bool wanted = receiver.take({std::move(buffer), info});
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
        if (!gst_video_info_from_caps(&info, given))
            info = {};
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

void Pipeline::shareClock(std::optional<std::chrono::steady_clock::time_point> base)
{
    gst_pipeline_use_clock(GST_PIPELINE(element()),
                           ObjectPtr<GstClock>(gst_system_clock_obtain()).get());
    if (!base)
        return;
    /* With no start time, a pipeline leaves its base time as it is. */
    gst_element_set_start_time(element(), GST_CLOCK_TIME_NONE);
    gst_element_set_base_time(element(), (base->time_since_epoch() + clockOffset()).count());
}

std::chrono::steady_clock::time_point Pipeline::baseTime() const
{
    return std::chrono::steady_clock::time_point(
        std::chrono::nanoseconds(gst_element_get_base_time(element())) - clockOffset());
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

void Pipeline::hear(GstMessage *message)
{
    const bool ours =
        g_str_has_prefix(G_OBJECT_TYPE_NAME(GST_MESSAGE_SRC(message) ? GST_MESSAGE_SRC(message)
                                                                     : GST_OBJECT(element())),
                         "GstNnpipe");
    switch (GST_MESSAGE_TYPE(message)) {
    case GST_MESSAGE_EOS:
        ended_ = true;
        break;
    case GST_MESSAGE_ERROR:
        /* The stream is whole and may end in good order. The flow graph reports the number. */
        if (!tellsOfMissingResults(message))
            fail(failureIn(message));
        break;
    /* Our notes say what was assumed, which is worth as much as a warning. Others' are routine. */
    case GST_MESSAGE_INFO:
    case GST_MESSAGE_WARNING:
        console_.sayOnce(ours ? Level::Warning : Level::Info, failureIn(message).text);
        break;
    case GST_MESSAGE_ELEMENT:
        if (guint status = 0;
            gst_message_has_name(message, "http-headers") &&
            gst_structure_get_uint(gst_message_get_structure(message), "http-status-code", &status))
            refused_ = refused_ || status >= 400;
        break;
    default:
        break;
    }
}

void Pipeline::fail(Failure failure)
{
    const std::lock_guard lock(mutex_);
    if (!failure_)
        failure_ = std::move(failure);
}

FrameSrc::FrameSrc(Pipeline &pipeline, unsigned depth, bool leaks)
    : source_(GST_ELEMENT(gst_object_ref(pipeline.append(
          {{"appsrc",
            {{"format", "time"},
             {"emit-signals", "false"},
             {"max-bytes", "0"},
             {"max-buffers", std::to_string(depth)},
             leaks ? Property{"leaky-type", "downstream"} : Property{"block", "true"}}}},
          nullptr)))),
      deepest_(depth), leaks_(leaks), depth_(depth)
{
}

void FrameSrc::push(Frame frame)
{
    GstAppSrc *source = GST_APP_SRC(element());
    if (!info_.finfo || !gst_video_info_is_equal(&info_, &frame.info)) {
        info_ = frame.info;
        gst_app_src_set_caps(source, CapsPtr(gst_video_info_to_caps(&info_)).get());
        depth_ = std::min<guint64>(deepest_, std::max<guint64>(kMostBytes / (info_.size + 1), 8));
        gst_app_src_set_max_buffers(source, depth_);
    }
    pushed_++;
    const bool displaces = leaks_ && waiting() >= depth_;
    if (gst_app_src_push_buffer(source, frame.buffer.release()) == GST_FLOW_FLUSHING || displaces)
        dropped_++;
}

void FrameSrc::markLive()
{
    g_object_set(element(), "is-live", TRUE, nullptr);
}

uint64_t FrameSrc::waiting() const
{
    return gst_app_src_get_current_level_buffers(GST_APP_SRC(element()));
}

void FrameSrc::end()
{
    gst_app_src_end_of_stream(GST_APP_SRC(element()));
}

} // namespace nnpipe::app
