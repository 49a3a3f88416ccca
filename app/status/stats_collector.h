#pragma once

#include "app/runtime/flow_graph.h"
#include "app/status/flow_health.h"
#include "app/status/json_output.h"
#include "app/status/system_load.h"

namespace nnpipe::app {

/* Turns the inference pipelines' counters into the table, the plain lines, the overlays' gauges and
 * the summary.
 */
class StatsCollector
{
public:
    struct Style {
        bool table = false;
        /* Plain lines come every second, and not every five. */
        bool verbose = false;
        /* A line has only how far its flow has come. */
        bool brief = false;
    };

    StatsCollector(const FlowGraph &graph, Context &context, Style style);

    /*
     * After the flow graph's flows have changed. Those that go on keep their history, and those
     * that have started again keep their totals, unless a job reads its input anew.
     */
    void updateFlows();
    /* Extends the time for which each flow has run to now, or to the end of its stream. */
    void noteActivity();
    /* It does nothing until a report is due, and returns whether one was. */
    bool update();
    Clock::time_point nextUpdate() const { return due_; }

    bool hasFailedFlow() const;
    /* Its figures are as of the last report. */
    std::vector<FlowStatus> status() const;
    std::string summary() const;
    Json summaryAsJson() const;

private:
    struct Sample {
        Clock::time_point time;
        InferenceTotals totals;
        uint64_t frames = 0;
        uint64_t dropped = 0;
        uint64_t failed = 0;
        int64_t latency = 0;
    };

    /* Means between two readings, in milliseconds. Counts are from the start. */
    struct Rates {
        double rate = 0;
        double inferenceRate = 0;
        PerElement<double> work;
        double latency = 0;
        Sample end;

        static Rates between(const Sample &from, const Sample &to);
    };

    struct Flow {
        std::shared_ptr<const InferencePipeline> inference;
        std::shared_ptr<const RenderPipeline> render;
        /* Readings, a second apart, of which the first is the oldest that still counts. */
        std::deque<Sample> recent;
        std::vector<float> rates;
        /* When its stream ended, or else when it was last looked at. */
        Clock::time_point lastActive;
        /* When it first began, and the totals of its earlier render pipelines and inference
         * pipelines. */
        Sample earlier;
        FlowHealth health;

        const FlowConfig &config() const { return render->plan().flow; }
        Sample read() const;
        Rates now() const { return Rates::between(recent.front(), recent.back()); }
    };

    static Sample carryOver(const Flow &flow, const InferencePipeline &next);
    void updateHealth(Flow &flow) const;
    bool isFailing(const Flow &flow) const;
    const char *stateName(const Flow &flow, bool final) const;
    Rates overall(const Flow &flow) const;
    void updateGauges();

    /* These are in stats_report.cpp. */
    std::string stateOf(const Flow &flow, bool final) const;
    std::string tableOf(bool final) const;
    std::string lineOf(const Flow &flow) const;

    const FlowGraph &graph_;
    Context &context_;
    const Style style_;
    std::vector<Flow> flows_;
    Clock::time_point due_;
    uint64_t reports_ = 0;
    /* At the last report. */
    ProcessorTime processorTime_;
    /* The machine's, one for each report. */
    std::vector<float> loads_;
    std::vector<float> memories_;
};

} // namespace nnpipe::app
