#include "app/stage.h"

#include "app/event_log.h"
#include "metas.h"

namespace nnpipe::app {

namespace {

constexpr std::array kSuffixes = {"-pre", "-infer", "-post"};

/* An element's `stats`. A field that it lacks reads as zero. */
class Stats
{
public:
    explicit Stats(GstElement *element)
    {
        GstStructure *given = nullptr;
        g_object_get(element, "stats", &given, nullptr);
        fields_.reset(given);
    }

    bool has(const char *name) const { return gst_structure_has_field(fields_.get(), name); }

    double number(const char *name) const
    {
        GValue real = G_VALUE_INIT;
        const Handle<GValue, g_value_unset> initialised(g_value_init(&real, G_TYPE_DOUBLE));
        if (const GValue *value = gst_structure_get_value(fields_.get(), name))
            g_value_transform(value, &real);
        return g_value_get_double(&real);
    }

    uint64_t count(const char *name) const { return static_cast<uint64_t>(number(name)); }

    bool flag(const char *name) const
    {
        gboolean value = FALSE;
        return gst_structure_get_boolean(fields_.get(), name, &value) && value;
    }

    std::string text(const char *name) const
    {
        const char *value = gst_structure_get_string(fields_.get(), name);
        return value ? value : "";
    }

private:
    StructurePtr fields_;
};

ModelStatus modelStatusOf(const std::string &name, const Stats &stats)
{
    const double nodes = stats.number("nodes");
    const double offloaded = stats.number("offloaded-nodes");
    return {name,
            stats.text("backend"),
            stats.text("delegate"),
            nodes > 0 && offloaded >= 0 ? std::optional(offloaded / nodes) : std::nullopt,
            stats.flag("fell-back"),
            stats.count("failed"),
            stats.count("restarts")};
}

void addBrokerStats(std::optional<BrokerStatus> &sum, const Stats &stats)
{
    if (!stats.has("broker-connected"))
        return;
    BrokerStatus &broker = sum ? *sum : sum.emplace();
    broker.connected &= stats.flag("broker-connected");
    broker.sent += stats.count("broker-sent");
    broker.waiting += stats.count("broker-waiting");
    broker.droppedFrames += stats.count("broker-dropped-frames");
    broker.droppedEvents += stats.count("broker-dropped-events");
}

} // namespace

Stage::Stage(StagePlan plan, std::shared_ptr<Source> source, Context &context)
    : plan_(std::move(plan)), source_(std::move(source)), context_(context),
      monitor_(std::make_shared<Monitor>(plan_)), pipeline_("flow-" + plan_.label, context.console),
      inlet_(source_->makeInlet(pipeline_))
{
    const auto take = [this](Frame frame) {
        hand(std::move(frame));
        return true;
    };
    pipeline_.deliver(pipeline_.append(plan_.chain, inlet_->element()),
                      {take, [this] { endBranches(); }});
    for (const BranchPlan &branch : plan_.branches)
        addDumps(branch.flow);
    if (plan_.save)
        archivist_ =
            std::make_unique<Archivist>(plan_, *plan_.save, source_->plan(), context.console);
}

void Stage::addDumps(const FlowConfig &flow)
{
    for (const StagePlan::Trio &trio : plan_.trios) {
        for (size_t section = 0; section < kSuffixes.size(); section++) {
            if (flow.debug.stages & (1 << section))
                dumps_
                    .emplace_back(flow, source_->plan().config.name, trio.model,
                                  static_cast<Section>(section), context_.console)
                    .watch(pipeline_.find(trio.prefix + kSuffixes[section]).get());
        }
    }
}

void Stage::start()
{
    pipeline_.start();
    source_->attach(inlet_);
}

void Stage::stop()
{
    for (const std::shared_ptr<Branch> &branch : branches())
        branch->stop(pipeline_.failure().has_value());
    pipeline_.stop();
    if (archivist_)
        unsaved_ = archivist_->unsaved();
    archivist_.reset();
}

void Stage::setBranches(const Branches &branches)
{
    const std::lock_guard lock(mutex_);
    branches_ = branches;
    for (size_t i = 0; ended_ && i < branches.size(); i++)
        branches[i]->end();
}

Stage::Branches Stage::branches() const
{
    const std::lock_guard lock(mutex_);
    return branches_;
}

void Stage::hand(Frame frame)
{
    const std::shared_ptr<const Results> results = ResultsMeta::get(frame.buffer.get()).payload;
    if (results && archivist_)
        archivist_->offer(frame, results);
    if (results && context_.events && !results->events.empty())
        context_.events->add(*results);
    monitor_->offer(frame);

    std::unique_lock lock(mutex_);
    if (results && context_.events)
        tallies_ = results->tallies;
    const Branches branches = branches_;
    lock.unlock();
    /* The last gets the frame itself, and so can draw without a copy. */
    for (size_t i = 0; i + 1 < branches.size(); i++)
        branches[i]->take(frame.shared());
    if (!branches.empty())
        branches.back()->take(std::move(frame));
}

void Stage::endBranches()
{
    const std::lock_guard lock(mutex_);
    ended_ = true;
    for (const std::shared_ptr<Branch> &branch : branches_)
        branch->end();
}

StageTotals Stage::totals() const
{
    StageTotals totals{.dropped = inlet_->dropped(),
                       .unsavedEvents = archivist_ ? archivist_->unsaved() : unsaved_};
    for (const StagePlan::Trio &trio : plan_.trios) {
        const bool first = &trio == plan_.trios.data();
        for (size_t section = 0; section < kSuffixes.size(); section++) {
            const Stats stats(pipeline_.find(trio.prefix + kSuffixes[section]).get());
            totals.work[section].milliseconds += stats.number("mean-ms") * stats.number("frames");
            if (first)
                totals.work[section].frames = stats.count("frames");
            addBrokerStats(totals.broker, stats);
            if (static_cast<Section>(section) != Section::Inference)
                continue;
            totals.models.push_back(modelStatusOf(trio.model, stats));
            if (first)
                totals.skipped = stats.count("skipped");
        }
    }
    const std::lock_guard lock(mutex_);
    totals.tallies = tallies_;
    return totals;
}

} // namespace nnpipe::app
