#include "app/status/stats_collector.h"

#include <algorithm>

namespace nnpipe::app {

namespace {

using namespace std::chrono_literals;

/* A slow input has no frame in some seconds. */
constexpr size_t kSecondsInAMean = 3;

void remember(std::vector<float> &history, double value)
{
    if (history.size() == Osd::kHistory)
        history.erase(history.begin());
    history.push_back(static_cast<float>(value));
}

} // namespace

StatsCollector::Rates StatsCollector::Rates::between(const Sample &from, const Sample &to)
{
    const auto per = [](double amount, uint64_t count) {
        return count > 0 ? amount / static_cast<double>(count) : 0;
    };
    const uint64_t frames = to.frames - from.frames;
    const auto perSecond = [&](uint64_t count) {
        return to.time > from.time ? static_cast<double>(count) / secondsIn(to.time - from.time)
                                   : 0;
    };
    Rates figures{perSecond(frames),
                  perSecond(to.totals.work.inference.frames - from.totals.work.inference.frames),
                  {},
                  per(static_cast<double>(to.latency - from.latency) / 1e6, frames),
                  to};
    for (const Section section : kSections)
        figures.work[section] =
            per(to.totals.work[section].milliseconds - from.totals.work[section].milliseconds,
                to.totals.work[section].frames - from.totals.work[section].frames);
    return figures;
}

StatsCollector::Sample StatsCollector::Flow::read() const
{
    const FlowStats &flowStats = render->flowStats();
    InferenceTotals totals = inference->totals();
    totals.skipped += earlier.totals.skipped;
    for (const Section section : kSections) {
        totals.work[section].frames += earlier.totals.work[section].frames;
        totals.work[section].milliseconds += earlier.totals.work[section].milliseconds;
    }
    return {Clock::now(),
            totals,
            earlier.frames + flowStats.frames,
            earlier.dropped + render->dropped() + totals.dropped,
            earlier.failed + totals.failed,
            earlier.latency + flowStats.latency};
}

/* What a flow has done, for its next render pipeline to add to. */
StatsCollector::Sample StatsCollector::carryOver(const Flow &flow, const InferencePipeline &next)
{
    Sample earlier = flow.read();
    earlier.time = flow.earlier.time;
    /* An inference pipeline that goes on still has its own. */
    if (flow.inference.get() == &next) {
        earlier.dropped -= earlier.totals.dropped;
        earlier.failed -= earlier.totals.failed;
        earlier.totals = flow.earlier.totals;
    }
    return earlier;
}

/* Blocked results are kept and tried again where they are, so the flow graph has nothing to
 * restart. */
bool StatsCollector::isFailing(const Flow &flow) const
{
    return graph_.hasFailed(*flow.inference, *flow.render) ||
           flow.recent.back().totals.resultsBlocked;
}

void StatsCollector::updateHealth(Flow &flow) const
{
    const InputPipeline &source = *flow.inference->source();
    std::vector<Problem> found;
    if (graph_.hasFailed(*flow.inference, *flow.render))
        found.push_back(graph_.problemOf(flow.config().name)
                            .value_or(Problem{"output", "It takes no frames."}));
    else if (source.state() == InputPipeline::State::Lost)
        found.push_back({"camera", source.trouble()});
    flow.health.update(std::move(found), flow.recent.back().totals,
                       source.state() == InputPipeline::State::Playing);
}

const char *StatsCollector::stateName(const Flow &flow, bool final) const
{
    constexpr std::array kNames = {"connecting", "playing", "no signal", "ended", "failed"};
    const std::shared_ptr<const InferencePipeline> &inference = flow.inference;
    if (final ? graph_.hasFailed(*inference, *flow.render) : isFailing(flow))
        return "failed";
    InputPipeline::State state = inference->source()->state();
    if (state == InputPipeline::State::Ended && !final && !inference->pipeline().hasEnded())
        state = InputPipeline::State::Playing;
    return kNames.at(static_cast<size_t>(state));
}

StatsCollector::StatsCollector(const FlowGraph &graph, Context &context, Style style)
    : graph_(graph), context_(context), style_(style), due_(Clock::now() + 1s),
      processorTime_(readProcessorTime())
{
}

void StatsCollector::updateFlows()
{
    std::vector<Flow> flows;
    for (const std::shared_ptr<InferencePipeline> &inference : graph_.inferences()) {
        for (const std::shared_ptr<RenderPipeline> &render : inference->renders()) {
            const auto known = std::ranges::find(flows_, render->plan().flow.name,
                                                 [](const Flow &one) { return one.config().name; });
            if (known != flows_.end() && known->render == render) {
                flows.push_back(*known);
                continue;
            }
            const bool goesOn =
                known != flows_.end() && (inference->source()->plan().endless ||
                                          known->inference->source() == inference->source());
            const Sample earlier = goesOn ? carryOver(*known, *inference) : Sample{render->began()};
            Flow &flow = flows.emplace_back(Flow{inference,
                                                 render,
                                                 {},
                                                 {},
                                                 render->began(),
                                                 earlier,
                                                 goesOn ? known->health : FlowHealth()});
            flow.recent = {flow.read()};
        }
    }
    flows_ = std::move(flows);
    updateGauges();
}

bool StatsCollector::hasFailedFlow() const
{
    return std::ranges::any_of(
        flows_, [&](const Flow &flow) { return isFailing(flow) || flow.health.isModelDown(); });
}

void StatsCollector::noteActivity()
{
    for (Flow &flow : flows_)
        flow.lastActive = std::min(Clock::now(), flow.inference->pipeline().endTime());
}

bool StatsCollector::update()
{
    const Clock::time_point now = Clock::now();
    if (now < due_)
        return false;
    due_ = now + 1s;

    std::string lines;
    for (Flow &flow : flows_) {
        flow.recent.push_back(flow.read());
        /* A camera that is decoded only for `max-rate` may give a frame less often than that. */
        const double wanted = flow.inference->source()->demand().rate();
        const auto seconds = static_cast<size_t>(wanted > 0 ? std::min(2 / wanted, 60.0) : 0);
        while (flow.recent.size() > std::max(kSecondsInAMean, seconds) + 1)
            flow.recent.pop_front();
        updateHealth(flow);
        remember(flow.rates, flow.now().rate);
        lines += lineOf(flow);
    }
    updateGauges();
    if (style_.table)
        context_.console.showTable(style_.brief ? lines : tableOf(false));
    else if (reports_++ % (style_.verbose ? 1 : 5) == 0)
        context_.console.report(lines);
    return true;
}

std::vector<FlowStatus> StatsCollector::status() const
{
    std::vector<FlowStatus> all;
    for (const Flow &flow : flows_) {
        const Rates figures = flow.now();
        const InputPipeline &source = *flow.inference->source();
        all.push_back({.name = flow.config().name,
                       .input = source.plan().config.name,
                       .state = stateName(flow, false),
                       .rate = figures.rate,
                       .inferenceRate = figures.inferenceRate,
                       .work = figures.work,
                       .latency = figures.latency,
                       .frames = figures.end.frames,
                       .dropped = figures.end.dropped,
                       .reconnections = source.reconnections(),
                       .latencySeconds = secondsIn(Duration(figures.end.latency)),
                       .totals = figures.end.totals,
                       .problems = flow.health.problems(),
                       .lastResult = flow.health.lastResult(),
                       .blur = flow.inference->blur(),
                       .preview = flow.inference->preview(),
                       .fullPreview = flow.inference->fullPreview()});
        all.back().totals.zoneCounts = flow.inference->zoneCounts();
    }
    return all;
}

StatsCollector::Rates StatsCollector::overall(const Flow &flow) const
{
    Sample end = flow.read();
    end.time = flow.lastActive;
    return Rates::between({flow.earlier.time}, end);
}

void StatsCollector::updateGauges()
{
    const ProcessorTime earlier = std::exchange(processorTime_, readProcessorTime());
    remember(loads_, processorTime_.loadSince(earlier));
    remember(memories_, readMemoryInUse());

    for (const std::shared_ptr<OutputPipeline> &sink : graph_.sinks()) {
        std::vector<Gauge> gauges = {
            {"CPU", fmt::format("{:.0f}%", loads_.back() * 100), loads_},
            {"Memory", fmt::format("{:.0f}%", memories_.back() * 100), memories_}};
        for (const Flow &flow : flows_) {
            if (flow.render->sink() != sink)
                continue;
            const Rates figures = flow.now();
            Gauge &gauge = gauges.emplace_back(
                flow.config().name,
                fmt::format("{:.1f} fps, infer {:.0f} ms, latency {:.0f} ms", figures.rate,
                            figures.work.inference, figures.latency),
                flow.rates);
            for (float &level : gauge.history)
                level /= std::max(std::ranges::max(flow.rates), 1.0F);
        }
        if (sink->plan().config.performance != PerformanceStyle::None)
            sink->showGauges(std::move(gauges));
    }
}

} // namespace nnpipe::app
