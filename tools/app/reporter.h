#pragma once

#include "app/site.h"
#include "command.h"

namespace nnpipe::app {

/* Turns the stages' counters into the table, the plain lines, the overlays' gauges and the summary.
 */
class Reporter
{
public:
    struct Style {
        bool table = false;
        /* Plain lines come every second, and not every five. */
        bool verbose = false;
    };

    Reporter(const Site &site, Context &context, Style style);

    /*
     * After the site's flows have changed. Those that go on keep their history, and those that have
     * started again keep their totals, unless a job reads its input anew.
     */
    void followSite();
    /* It does nothing until a report is due, and returns whether one was. */
    bool update();

    bool hasFailedFlow() const;
    /* Its figures are as of the last report. */
    std::vector<FlowStatus> status() const;
    std::string summary() const;
    Json summaryAsJson() const;

private:
    struct Reading {
        Clock::time_point time;
        StageTotals totals;
        uint64_t frames = 0;
        uint64_t dropped = 0;
        uint64_t failed = 0;
        int64_t latency = 0;
    };

    /* Means between two readings, in milliseconds. Counts are from the start. */
    struct Figures {
        double rate = 0;
        double inferenceRate = 0;
        std::array<double, 3> work = {};
        double latency = 0;
        Reading end;

        static Figures between(const Reading &from, const Reading &to);
    };

    struct Flow {
        std::shared_ptr<const Stage> stage;
        std::shared_ptr<const Branch> branch;
        /* Readings, a second apart, of which the first is the oldest that still counts. */
        std::deque<Reading> recent;
        std::vector<float> rates;
        /* When it was last seen to deliver a frame. */
        Clock::time_point lastActive;
        /* When it first began, and the totals of its earlier branches and stages. */
        Reading earlier;

        const FlowConfig &config() const { return branch->plan().flow; }
        Reading read() const;
        Figures now() const { return Figures::between(recent.front(), recent.back()); }
    };

    static Reading carryOver(const Flow &flow, const Stage &next);
    bool isFailing(const Flow &flow) const;
    const char *stateName(const Flow &flow, bool final) const;
    Figures overall(const Flow &flow) const;
    std::string stateOf(const Flow &flow, bool final) const;
    std::string tableOf(bool final) const;
    std::string lineOf(const Flow &flow) const;
    void updateGauges();

    const Site &site_;
    Context &context_;
    const Style style_;
    std::vector<Flow> flows_;
    Clock::time_point due_;
    uint64_t reports_ = 0;
    /* The machine's busy and total time at the last report, in ticks, and its load since. */
    std::pair<uint64_t, uint64_t> processorTime_;
    std::vector<float> loads_;
    std::vector<float> memories_;
};

} // namespace nnpipe::app
