#include <algorithm>
#include <map>

#include "app/status/preview_tap.h"
#include "app/web/reports.h"
#include "base/text.h"

namespace nnpipe::app {

namespace {

using MetricLabels = std::vector<std::pair<const char *, std::string>>;

MetricLabels operator+(MetricLabels labels, const MetricLabels::value_type &more)
{
    labels.push_back(more);
    return labels;
}

/* Gathers samples in any order, and writes those of each metric together. */
class Exposition
{
public:
    template <typename Number>
    void gauge(const char *name, const char *help, const MetricLabels &labels, Number value)
    {
        add(familyOf(name, "gauge", help), name, labels, static_cast<double>(value));
    }

    void counter(const char *name, const char *help, const MetricLabels &labels, uint64_t value)
    {
        add(familyOf(name, "counter", help), name, labels, static_cast<double>(value));
    }

    void summary(const std::string &name, const char *help, const MetricLabels &labels, double sum,
                 uint64_t count)
    {
        Family &family = familyOf(name, "summary", help);
        add(family, name + "_sum", labels, sum);
        add(family, name + "_count", labels, static_cast<double>(count));
    }

    std::string text() const
    {
        std::string all;
        for (const auto &[name, family] : families_) {
            all += family.heading;
            for (const auto &[series, value] : family.samples)
                all += fmt::format("{} {}\n", series, value);
        }
        return all;
    }

private:
    struct Family {
        std::string heading;
        std::map<std::string, double> samples;
    };

    Family &familyOf(const std::string &name, const char *type, const char *help)
    {
        Family &family = families_[name];
        if (family.heading.empty())
            family.heading =
                fmt::format("# HELP nnpipe_{0} {1}\n# TYPE nnpipe_{0} {2}\n", name, help, type);
        return family;
    }

    static std::string escaped(const std::string &value)
    {
        const StringPtr valid(g_utf8_make_valid(value.c_str(), -1));
        std::string text;
        for (const char c : std::string_view(valid.get()))
            text += c == '\n'               ? "\\n"
                    : c == '"' || c == '\\' ? std::string{'\\', c}
                                            : std::string{c};
        return text;
    }

    /* Two models of a flow may have one name, and a series may stand only once. */
    static void add(Family &family, const std::string &name, const MetricLabels &labels,
                    double value)
    {
        std::vector<std::string> pairs;
        for (const auto &[label, text] : labels)
            pairs.push_back(fmt::format("{}=\"{}\"", label, escaped(text)));
        family.samples["nnpipe_" + name + (pairs.empty() ? "" : "{" + join(pairs, ",") + "}")] =
            value;
    }

    std::map<std::string, Family> families_;
};

void exposeVideo(Exposition &out, const FlowStatus &flow, const MetricLabels &labels)
{
    out.gauge("flow_playing", "1 while the flow's input gives video.", labels,
              flow.state == "playing");
    out.gauge("flow_failed", "1 if the flow has failed.", labels, flow.state == "failed");
    out.counter("frames_total", "Frames that the flow has delivered.", labels, flow.frames);
    out.counter("frames_skipped_total", "Frames that had no inference of their own.", labels,
                flow.totals.skipped);
    out.counter("frames_dropped_total", "Frames that were not delivered.", labels, flow.dropped);
    out.counter("reconnections_total", "Times that the input has come back.", labels,
                flow.reconnections);
    out.summary("latency_seconds", "From the decoder to the output.", labels, flow.latencySeconds,
                flow.frames);
    for (const Section section : kSections) {
        const InferenceTotals::Work &work = flow.totals.work[section];
        if (!flow.totals.models.empty())
            out.summary("work_seconds", "Time of the runs in each element.",
                        labels + std::pair("step", std::string(nameOf(section))),
                        work.milliseconds / 1000, work.frames);
    }
    out.counter("pictures_encoded_total", "Pictures that were encoded for viewers.", labels,
                flow.preview->picturesEncoded() + flow.fullPreview->picturesEncoded());
}

void exposeModel(Exposition &out, const ModelStatus &model, MetricLabels labels)
{
    labels.emplace_back("model", model.name);
    if (model.offload)
        out.gauge("offload_ratio", "Share of the graph that the delegate runs.", labels,
                  *model.offload);
    out.gauge("model_fell_back", "1 if the delegate failed and the CPU runs the model.", labels,
              model.fellBack);
    out.counter("frames_failed_total", "Frames for which the model gave nothing.", labels,
                model.failedFrames);
    out.counter("worker_restarts_total", "Times that the model's worker was replaced.", labels,
                model.restarts);
    labels.insert(labels.end(), {{"backend", model.backend}, {"delegate", model.delegate}});
    out.gauge("model_info", "What runs the model.", labels, 1);
}

/* The sums are there from the start, so that a rate sees the first event. */
void exposeCounts(Exposition &out, const ZoneCounts &counts, MetricLabels labels)
{
    const ZoneSpec &spec = *counts.spec;
    labels.emplace_back(spec.isLine() ? "line" : "zone", spec.name);
    out.gauge(spec.isLine() ? "line_counts_start_time_seconds" : "zone_counts_start_time_seconds",
              "The Unix time since which the counts run.", labels,
              std::chrono::duration<double>(
                  std::chrono::floor<std::chrono::milliseconds>(counts.since.time_since_epoch()))
                  .count());
    if (spec.isLine()) {
        for (size_t way = 0; way < counts.inOut.size(); way++)
            out.counter("line_crossings_total", "Objects that have crossed the line.",
                        labels + std::pair("direction", spec.directions[way]), counts.inOut[way]);
        return;
    }
    out.gauge("zone_occupancy", "Objects that are in the zone.", labels, counts.occupancy);
    const auto &[entries, exits] = counts.inOut;
    out.counter("zone_entries_total", "Objects that have entered the zone.", labels, entries);
    out.counter("zone_exits_total", "Objects that have left the zone.", labels, exits);
}

void exposeBroker(Exposition &out, const BrokerStatus &broker, const MetricLabels &labels)
{
    out.gauge("broker_connected", "1 while the broker takes messages.", labels, broker.connected);
    out.counter("messages_sent_total", "Messages that the broker has acknowledged.", labels,
                broker.sent);
    out.gauge("messages_waiting", "Messages in memory or in the spool.", labels, broker.waiting);
    for (const auto &[kind, count] :
         {std::pair("frames", broker.droppedFrames), {"events", broker.droppedEvents}})
        out.counter("messages_dropped_total", "Messages that were lost to a limit.",
                    labels + std::pair("kind", std::string(kind)), count);
}

} // namespace

std::string metricsText(const StatusStore &store)
{
    const std::shared_ptr<const AppStatus> status = store.status();
    Exposition out;
    out.gauge("build_info", "The release.", {{"version", NNPIPE_VERSION}}, 1);
    out.gauge("ready", "1 if the flows have started and none has failed.", {}, status->ready);
    out.gauge("last_reload_refused", "1 if the config had an error at the last SIGHUP.", {},
              status->lastReloadRefused);
    for (const auto &[result, count] :
         {std::pair("applied", status->reloads), {"refused", status->refusedReloads}})
        out.counter("reloads_total", "Times that the config was read again.", {{"result", result}},
                    count);

    for (const FlowStatus &flow : status->flows) {
        const MetricLabels labels = {{"flow", flow.name}, {"input", flow.input}};
        exposeVideo(out, flow, labels);
        for (const ModelStatus &model : flow.totals.models)
            exposeModel(out, model, labels);
        for (const ZoneCounts &counts : flow.totals.zoneCounts)
            exposeCounts(out, counts, labels);
        if (!flow.totals.zoneCounts.empty() || flow.totals.unsavedEvents > 0)
            out.counter("events_unsaved_total", "Events that lack their snapshot or clip.", labels,
                        flow.totals.unsavedEvents);
        if (flow.totals.unansweredEvents > 0)
            out.counter("events_unanswered_total", "Events for which 'ask' got no answer.", labels,
                        flow.totals.unansweredEvents);
        if (const std::optional<BrokerStatus> broker = flow.totals.broker)
            exposeBroker(out, *broker, labels);
    }
    return out.text();
}

} // namespace nnpipe::app
