#include "gst/common/element_core.h"

#include <algorithm>

#include "base/error.h"
#include "gst/common/handles.h"
#include "gst/common/post_error.h"

namespace nnpipe {

namespace {

std::pair<GQuark, int> errorCodeOf(ErrorKind kind)
{
    switch (kind) {
    case ErrorKind::NotFound:
        return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND};
    case ErrorKind::Settings:
        return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS};
    case ErrorKind::Model:
        return {GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_FAILED};
    case ErrorKind::Runtime:
        return {GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_INIT};
    case ErrorKind::Output:
        return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE};
    case ErrorKind::Pipeline:
        break;
    }
    return {GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED};
}

StructurePtr statsOf(const TimingStats::Totals &totals, Clock::duration latency)
{
    const double frames = std::max(1.0, static_cast<double>(totals.frames));
    return StructurePtr(
        gst_structure_new("nnpipe-stats", "frames", G_TYPE_UINT64, totals.frames, "mean-ms",
                          G_TYPE_DOUBLE, inMilliseconds(totals.work) / frames, "max-ms",
                          G_TYPE_DOUBLE, inMilliseconds(totals.longest), "latency-ms",
                          G_TYPE_DOUBLE, inMilliseconds(latency), nullptr));
}

} // namespace

void ElementCore::addLatency(GstQuery *query, GstClockTime extraMaximum) const
{
    gboolean live = FALSE;
    GstClockTime least = 0;
    GstClockTime most = 0;
    gst_query_parse_latency(query, &live, &least, &most);
    const GstClockTime own = std::chrono::nanoseconds(latency_.latency()).count();
    if (GST_CLOCK_TIME_IS_VALID(most))
        most += own + extraMaximum;
    gst_query_set_latency(query, live, least + own, most);
}

std::string ElementCore::name() const
{
    return StringPtr(gst_element_get_name(element_)).get();
}

void ElementCore::beginRun()
{
    failed_ = false;
    timing_.reset();
    latency_.reset();
}

void ElementCore::recordFrame(Clock::duration work)
{
    timing_.record(work);
    if (latency_.recordDelay(work))
        announceLatency();
}

void ElementCore::announceLatency() const
{
    GST_CAT_DEBUG_OBJECT(category_, element_, "latency is now %.1f ms",
                         inMilliseconds(latency_.latency()));
    gst_element_post_message(element_, gst_message_new_latency(GST_OBJECT_CAST(element_)));
}

void ElementCore::postWarning(const std::string &text, StructurePtr details) const
{
    post(GST_MESSAGE_WARNING, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS, text.c_str(),
         std::move(details));
}

void ElementCore::postInfo(const std::string &text, StructurePtr details) const
{
    post(GST_MESSAGE_INFO, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS, text.c_str(),
         std::move(details));
}

void ElementCore::installProperties(GObjectClass *objectClass, Section section)
{
    Properties::install(objectClass, section);
    g_object_class_install_property(
        objectClass, kStatsId,
        g_param_spec_boxed("stats", "stats",
                           "Counters and timings since the last start. It may be read in any state",
                           GST_TYPE_STRUCTURE,
                           static_cast<GParamFlags>(G_PARAM_READABLE | G_PARAM_STATIC_STRINGS)));
}

void ElementCore::setProperty(guint id, const GValue *value, const GParamSpec *spec) noexcept
{
    guard(false, [&] {
        properties_.set(id, value);
        propertyChanged(spec->name);
        return true;
    });
}

void ElementCore::getProperty(guint id, GValue *value, GParamSpec *spec) noexcept
{
    guard(false, [&] {
        if (id != kStatsId) {
            properties_.get(id, value, spec);
            return true;
        }
        StructurePtr stats = statsOf(timing_.totals(), latency_.latency());
        addStats(stats.get());
        g_value_take_boxed(value, stats.release());
        return true;
    });
}

void ElementCore::fail(const std::exception_ptr &failure) noexcept
{
    if (failed_.exchange(true))
        return;
    try {
        std::rethrow_exception(failure);
    } catch (const Error &error) {
        const auto [domain, code] = errorCodeOf(error.kind());
        post(GST_MESSAGE_ERROR, domain, code, error.what());
    } catch (const std::bad_alloc &) {
        post(GST_MESSAGE_ERROR, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT,
             "Out of memory. Use a smaller model or input size.");
    } catch (const std::exception &exception) {
        post(GST_MESSAGE_ERROR, GST_CORE_ERROR, GST_CORE_ERROR_FAILED, exception.what());
    } catch (...) {
        post(GST_MESSAGE_ERROR, GST_CORE_ERROR, GST_CORE_ERROR_FAILED, "Unknown exception.");
    }
}

void ElementCore::post(GstMessageType type, GQuark domain, int code, const char *text,
                       StructurePtr details) const
{
    const StringPtr valid(g_utf8_make_valid(text, -1));
    GST_CAT_LEVEL_LOG(category_, type == GST_MESSAGE_INFO ? GST_LEVEL_INFO : GST_LEVEL_WARNING,
                      element_, "%s", valid.get());

    if (type == GST_MESSAGE_ERROR) {
        postError(element_, domain, code, text, std::move(details));
        return;
    }
    const Handle<GError, g_error_free> error(g_error_new_literal(domain, code, valid.get()));
    /* gst-launch prints an info message only if it has debug text, and then prints that. */
    GstObject *source = GST_OBJECT_CAST(element_);
    gst_element_post_message(
        element_,
        type == GST_MESSAGE_WARNING
            ? gst_message_new_warning_with_details(source, error.get(), nullptr, details.release())
            : gst_message_new_info_with_details(source, error.get(), valid.get(),
                                                details.release()));
}

void addPadTemplates(GstElementClass *elementClass, const char *sinkCaps, const char *sourceCaps)
{
    const auto add = [&](const char *name, GstPadDirection direction, const char *text) {
        const CapsPtr caps(gst_caps_from_string(text));
        GST_MINI_OBJECT_FLAG_SET(caps.get(), GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
        gst_element_class_add_pad_template(
            elementClass, gst_pad_template_new(name, direction, GST_PAD_ALWAYS, caps.get()));
    };
    add("sink", GST_PAD_SINK, sinkCaps);
    add("src", GST_PAD_SRC, sourceCaps);
}

} // namespace nnpipe
