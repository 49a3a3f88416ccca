#include "app/runtime/element_stats.h"

#include "base/text.h"

namespace nnpipe::app {

ElementStats::ElementStats(GstElement *element)
{
    GstStructure *given = nullptr;
    g_object_get(element, "stats", &given, nullptr);
    fields_.reset(given);
}

double ElementStats::number(const char *name) const
{
    GValue real = G_VALUE_INIT;
    const Handle<GValue, g_value_unset> initialised(g_value_init(&real, G_TYPE_DOUBLE));
    if (const GValue *value = gst_structure_get_value(fields_.get(), name))
        g_value_transform(value, &real);
    return g_value_get_double(&real);
}

bool ElementStats::flag(const char *name) const
{
    gboolean value = FALSE;
    return gst_structure_get_boolean(fields_.get(), name, &value) && value;
}

std::string ElementStats::text(const char *name) const
{
    const char *value = gst_structure_get_string(fields_.get(), name);
    return value ? value : "";
}

ModelStatus ElementStats::modelStatus(const std::string &model) const
{
    const double nodes = number("nodes");
    const double offloaded = number("offloaded-nodes");
    return {model,
            text("backend"),
            text("delegate"),
            text("device"),
            nodes > 0 && offloaded >= 0 ? std::optional(offloaded / nodes) : std::nullopt,
            flag("fell-back"),
            count("failed"),
            count("restarts")};
}

void ElementStats::addDestinationsTo(InferenceTotals &totals) const
{
    totals.resultsBlocked |= flag("lines-blocked");
    for (const auto &[part, field] :
         {std::pair("disk", "lines-trouble"), {"destination", "broker-trouble"}}) {
        for (const std::string &cause : words(text(field), "\n"))
            totals.problems.push_back({part, cause});
    }
    if (!gst_structure_has_field(fields_.get(), "broker-connected"))
        return;
    BrokerStatus &broker = totals.broker ? *totals.broker : totals.broker.emplace();
    broker.connected &= flag("broker-connected");
    broker.sent += count("broker-sent");
    broker.waiting += count("broker-waiting");
    broker.droppedFrames += count("broker-dropped-frames");
    broker.droppedEvents += count("broker-dropped-events");
}

} // namespace nnpipe::app
