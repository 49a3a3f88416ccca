#include "app/status/stats_collector.h"

#include <algorithm>
#include <cmath>
#include <fstream>

namespace nnpipe::app {

namespace {

using namespace std::chrono_literals;

/* A slow input has no frame in some seconds. */
constexpr size_t kSecondsInAMean = 3;

double secondsIn(Duration duration)
{
    return std::chrono::duration<double>(duration).count();
}

std::pair<uint64_t, uint64_t> readProcessorTime()
{
    std::ifstream file("/proc/stat");
    std::string name;
    std::array<uint64_t, 8> ticks = {};
    file >> name;
    uint64_t total = 0;
    for (uint64_t &count : ticks) {
        file >> count;
        total += count;
    }
    /* Idle, and waiting for storage. */
    return {total - ticks[3] - ticks[4], total};
}

float readMemoryInUse()
{
    std::ifstream file("/proc/meminfo");
    float total = 1;
    std::string name;
    std::string unit;
    for (float amount = 0; file >> name >> amount >> unit;) {
        if (name == "MemAvailable:")
            return 1 - amount / total;
        total = name == "MemTotal:" ? amount : total;
    }
    return 0;
}

void remember(std::vector<float> &history, double value)
{
    if (history.size() == Osd::kHistory)
        history.erase(history.begin());
    history.push_back(static_cast<float>(value));
}

std::string asClock(double seconds)
{
    const auto whole = static_cast<int64_t>(std::min(seconds, 1e9));
    return whole < 3600 ? fmt::format("{}:{:02}", whole / 60, whole % 60)
                        : fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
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
    const auto inference = static_cast<size_t>(Section::Inference);
    Rates figures{perSecond(frames),
                  perSecond(to.totals.work[inference].frames - from.totals.work[inference].frames),
                  {},
                  per(static_cast<double>(to.latency - from.latency) / 1e6, frames),
                  to};
    for (size_t i = 0; i < figures.work.size(); i++)
        figures.work[i] = per(to.totals.work[i].milliseconds - from.totals.work[i].milliseconds,
                              to.totals.work[i].frames - from.totals.work[i].frames);
    return figures;
}

StatsCollector::Sample StatsCollector::Flow::read() const
{
    const FlowStats &flowStats = render->flowStats();
    InferenceTotals totals = inference->totals();
    totals.skipped += earlier.totals.skipped;
    for (size_t i = 0; i < totals.work.size(); i++) {
        totals.work[i].frames += earlier.totals.work[i].frames;
        totals.work[i].milliseconds += earlier.totals.work[i].milliseconds;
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
            Flow &flow =
                flows.emplace_back(Flow{inference, render, {}, {}, render->began(), earlier});
            flow.recent = {flow.read()};
        }
    }
    flows_ = std::move(flows);
    updateGauges();
}

bool StatsCollector::hasFailedFlow() const
{
    return std::ranges::any_of(flows_, [&](const Flow &flow) { return isFailing(flow); });
}

bool StatsCollector::update()
{
    const Clock::time_point now = Clock::now();
    for (Flow &flow : flows_) {
        if (!flow.inference->pipeline().hasEnded())
            flow.lastActive = now;
    }
    if (now < due_)
        return false;
    due_ = now + 1s;

    std::string lines;
    for (Flow &flow : flows_) {
        flow.recent.push_back(flow.read());
        if (flow.recent.size() > kSecondsInAMean + 1)
            flow.recent.pop_front();
        remember(flow.rates, flow.now().rate);
        lines += lineOf(flow);
    }
    updateGauges();
    if (style_.table)
        context_.console.showTable(tableOf(false));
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
        all.push_back({flow.config().name, source.plan().config.name, stateName(flow, false),
                       figures.rate, figures.inferenceRate, figures.work, figures.latency,
                       figures.end.frames, figures.end.dropped, source.reconnections(),
                       secondsIn(Duration(figures.end.latency)), figures.end.totals,
                       flow.inference->preview()});
    }
    return all;
}

std::string StatsCollector::summary() const
{
    return fmt::format("Summary, after {:.1f} s:\n{}", secondsIn(Clock::now() - context_.began),
                       tableOf(true));
}

Json StatsCollector::summaryAsJson() const
{
    const auto rounded = [](double value) { return std::round(value * 100) / 100; };
    Json flows = Json::array();
    for (const Flow &flow : flows_) {
        const Rates figures = overall(flow);
        Json models = Json::array();
        for (const InferencePlan::ModelStage &modelStage : flow.inference->plan().modelStages)
            models.push_back(modelStage.model);
        flows.push_back({{"name", flow.config().name},
                         {"input", flow.inference->source()->plan().config.name},
                         {"models", models},
                         {"state", stateOf(flow, true)},
                         {"frames", figures.end.frames},
                         {"fps", rounded(figures.rate)},
                         {"preprocess_ms", rounded(figures.work[0])},
                         {"inference_ms", rounded(figures.work[1])},
                         {"postprocess_ms", rounded(figures.work[2])},
                         {"latency_ms", rounded(figures.latency)},
                         {"skipped", figures.end.totals.skipped},
                         {"dropped", figures.end.dropped},
                         {"failed", figures.end.failed},
                         {"reconnections", flow.inference->source()->reconnections()}});
    }
    return {{"seconds", rounded(secondsIn(Clock::now() - context_.began))}, {"flows", flows}};
}

StatsCollector::Rates StatsCollector::overall(const Flow &flow) const
{
    Sample end = flow.read();
    end.time = flow.lastActive;
    return Rates::between({flow.earlier.time}, end);
}

std::string StatsCollector::stateOf(const Flow &flow, bool final) const
{
    const std::optional<double> share = flow.inference->source()->progress();
    if (!share || *share <= 0 || std::string_view(stateName(flow, final)) != "playing")
        return stateName(flow, final);
    const double spent = secondsIn(Clock::now() - flow.earlier.time);
    return fmt::format("{:.0f}%, {} left", *share * 100, asClock(spent / *share - spent));
}

std::string StatsCollector::tableOf(bool final) const
{
    /* The live table cannot wrap, so its names give way to the figures and the state. */
    constexpr size_t kRestOfARow = 72;
    const size_t columns = final ? 0 : context_.console.columns();
    const size_t widest = columns ? std::max(columns, kRestOfARow + 4) - kRestOfARow : SIZE_MAX;
    size_t width = 4;
    for (const Flow &flow : flows_)
        width = std::clamp(flow.config().name.size(), width, widest);

    std::string table = fmt::format("{:<{}} {:>7} {:>6} {:>5} {:>6} {:>5} {:>7} {:>7} {:>7}  {}\n",
                                    "flow", width, "frames", "fps", "pre", "infer", "post",
                                    "latency", "skipped", "dropped", "(ms)");
    for (const Flow &flow : flows_) {
        const Rates figures = final ? overall(flow) : flow.now();
        table += fmt::format(
            "{:<{}.{}} {:>7} {:>6.1f} {:>5.1f} {:>6.1f} {:>5.1f} {:>7.1f} {:>7} {:>7}  {}\n",
            flow.config().name, width, width, figures.end.frames, figures.rate, figures.work[0],
            figures.work[1], figures.work[2], figures.latency, figures.end.totals.skipped,
            figures.end.dropped, stateOf(flow, final));
    }
    return table;
}

std::string StatsCollector::lineOf(const Flow &flow) const
{
    const Rates figures = flow.now();
    return fmt::format("{}: {} frames, {:.1f} fps, pre {:.1f} ms, infer {:.1f} ms, post {:.1f} ms, "
                       "latency {:.1f} ms, "
                       "{} skipped, {} dropped, {}\n",
                       flow.config().name, figures.end.frames, figures.rate, figures.work[0],
                       figures.work[1], figures.work[2], figures.latency,
                       figures.end.totals.skipped, figures.end.dropped, stateOf(flow, false));
}

void StatsCollector::updateGauges()
{
    const auto [busy, total] = std::exchange(processorTime_, readProcessorTime());
    remember(loads_, static_cast<double>(processorTime_.first - busy) /
                         static_cast<double>(std::max<uint64_t>(processorTime_.second - total, 1)));
    remember(memories_, readMemoryInUse());

    for (const std::shared_ptr<OutputPipeline> &sink : graph_.sinks()) {
        std::vector<Gauge> gauges = {
            {"CPU", fmt::format("{:.0f}%", loads_.back() * 100), loads_},
            {"Memory", fmt::format("{:.0f}%", memories_.back() * 100), memories_}};
        for (const Flow &flow : flows_) {
            if (flow.render->sink() != sink)
                continue;
            const Rates figures = flow.now();
            Gauge &gauge =
                gauges.emplace_back(flow.config().name,
                                    fmt::format("{:.1f} fps, infer {:.0f} ms, latency {:.0f} ms",
                                                figures.rate, figures.work[1], figures.latency),
                                    flow.rates);
            for (float &level : gauge.history)
                level /= std::max(std::ranges::max(flow.rates), 1.0F);
        }
        if (sink->plan().config.performance != PerformanceStyle::None)
            sink->showGauges(std::move(gauges));
    }
}

} // namespace nnpipe::app
