#include "app/stage.h"

namespace nnpipe::app {

namespace {

constexpr std::array kSuffixes = {"-pre", "-infer", "-post"};

/* A network delivers in bursts. A camera does not, and has few buffers to lend. */
unsigned depthFor(const SourcePlan &source)
{
    const bool camera =
        source.config.kind == SourceKind::Camera || source.config.kind == SourceKind::Libcamera;
    return source.live && !camera ? 8 : 3;
}

} // namespace

Stage::Stage(const StagePlan &plan, Source &source, std::deque<Sink> &sinks, Context &context)
    : plan_(plan), source_(source), sinks_(sinks), pipeline_("flow-" + plan.label, context.console),
      inlet_(pipeline_, depthFor(source.plan()), source.plan().live && source.plan().drops())
{
    source.feed(inlet_);
    GstElement *last = pipeline_.append(plan.chain, inlet_.element());
    const bool forks = plan.branches.size() > 1;
    if (forks)
        last = pipeline_.append({{"tee"}}, last);
    for (const BranchPlan &branch : plan.branches) {
        addBranch(branch,
                  forks ? pipeline_.append({{"queue", {{"max-size-buffers", "2"}}}}, last) : last);
        for (const StagePlan::Trio &trio : plan.trios) {
            for (size_t section = 0; section < kSuffixes.size(); section++) {
                if (branch.flow.debug.stages & (1 << section))
                    dumps_
                        .emplace_back(branch.flow, source.plan().config.name, trio.model,
                                      static_cast<Section>(section), context.console)
                        .watch(pipeline_.find(trio.prefix + kSuffixes[section]).get());
            }
        }
    }
}

void Stage::addBranch(const BranchPlan &branch, GstElement *last)
{
    FlowMeter &meter = meters_.emplace_back();
    Sink *sink = branch.flow.output ? &sinks_[*branch.flow.output] : nullptr;
    if (sink)
        sink->connect(branch.tile, source_, meter);
    const auto take = [sink, &meter, &branch](Frame frame) {
        if (sink)
            sink->accept(branch.tile, std::move(frame));
        else
            meter.countArrival(frame.buffer.get());
        return true;
    };
    const auto end = [sink, &branch] {
        if (sink)
            sink->endTile(branch.tile, false);
    };
    pipeline_.deliver(pipeline_.append(branch.chain, last), {take, end});
}

void Stage::stop()
{
    for (const BranchPlan &branch : plan_.branches) {
        if (branch.flow.output)
            sinks_[*branch.flow.output].endTile(branch.tile, pipeline_.failure().has_value());
    }
    pipeline_.stop();
}

StageTotals Stage::totals() const
{
    StageTotals totals{.dropped = inlet_.dropped()};
    for (const StagePlan::Trio &trio : plan_.trios) {
        for (size_t section = 0; section < kSuffixes.size(); section++) {
            GstStructure *given = nullptr;
            g_object_get(pipeline_.find(trio.prefix + kSuffixes[section]).get(), "stats", &given,
                         nullptr);
            const StructurePtr stats(given);
            guint64 frames = 0;
            double mean = 0;
            gst_structure_get_uint64(stats.get(), "frames", &frames);
            gst_structure_get_double(stats.get(), "mean-ms", &mean);
            totals.work[section].milliseconds += mean * static_cast<double>(frames);
            if (&trio != plan_.trios.data())
                continue;
            totals.work[section].frames = frames;
            if (static_cast<Section>(section) == Section::Inference)
                gst_structure_get_uint64(stats.get(), "skipped", &totals.skipped);
        }
    }
    return totals;
}

} // namespace nnpipe::app
