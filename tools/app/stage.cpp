#include "app/stage.h"

#include "app/counts_files.h"
#include "app/element_maker.h"
#include "app/event_log.h"
#include "app/live_settings.h"
#include "metas.h"
#include "zones/counts_file.h"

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

/* The nodes of one of the three elements, for each model in turn. */
std::vector<Node> nodesOf(const StagePlan &plan, const char *factory)
{
    std::vector<Node> nodes = plan.chain;
    std::erase_if(nodes, [&](const Node &node) { return node.text != factory; });
    return nodes;
}

bool takesEveryFrame(const StagePlan &stage, const SourcePlan &source)
{
    return std::ranges::any_of(stage.trios, [&](const StagePlan::Trio &trio) {
        const Setting<Mode> &mode = trio.settings.inference.mode;
        return mode ? *mode != Mode::Live : !source.drops();
    });
}

void countFrames(GstElement *element, std::atomic<uint64_t> &count)
{
    const auto probe = [](GstPad *, GstPadProbeInfo *, gpointer counter) noexcept {
        ++*static_cast<std::atomic<uint64_t> *>(counter);
        return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(ObjectPtr<GstPad>(gst_element_get_static_pad(element, "src")).get(),
                      GST_PAD_PROBE_TYPE_BUFFER, probe, &count, nullptr);
}

} // namespace

Stage::Stage(const StagePlan &plan, std::shared_ptr<Source> source, Context &context)
    : plan_(withoutEngines(plan)), source_(std::move(source)), context_(context),
      monitor_(std::make_shared<Monitor>(plan_)), pipeline_("flow-" + plan_.label, context.console)
{
    pipeline_.shareClock(context.began);
    inlet_ = source_->makeInlet(pipeline_);
    if (source_->plan().endless)
        inlet_->markLive();
    if (source_->plan().live) {
        gate_ = std::make_unique<DelayGate>(context, takesEveryFrame(plan_, source_->plan()));
        gate_->guard(*inlet_);
    }
    countFrames(inlet_->element(), entered_);

    const auto take = [this](Frame frame) {
        hand(std::move(frame));
        handed_++;
        return true;
    };
    pipeline_.deliver(pipeline_.append(plan_.chain, inlet_->element()),
                      {take, [this] { endBranches(); }});
    const std::vector<Node> nodes = nodesOf(plan, "nnpostproc");
    for (const StagePlan::Trio &trio : plan.trios) {
        const LiveSettings settings =
            liveSettingsFor(nodes[models_.size()], trio.traits, trio.traits.description);
        Running &model = models_.emplace_back(Running{{}, trio.traits, settings.properties});
        for (size_t section = 0; section < kSuffixes.size(); section++)
            model.elements[section] = pipeline_.find(trio.prefix + kSuffixes[section]);
    }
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
    try {
        takeOverDefaultCounts(plan_);
        pipeline_.start();
    } catch (const Error &error) {
        pipeline_.fail({error.what()});
    }
    source_->attach(inlet_);
}

void Stage::stop()
{
    std::ranges::for_each(branches(), &Branch::stop);
    const uint64_t waiting = inlet_->waiting();
    pipeline_.stop();

    std::unique_lock lock(mutex_);
    abandoned_ += waiting + entered_.exchange(0) - left_.exchange(0);
    const std::unique_ptr<Archivist> archivist = std::move(archivist_);
    if (archivist)
        unsaved_ = archivist->unsaved();
    lock.unlock();
}

bool Stage::adjust(const StagePlan &plan)
{
    const std::vector<Node> nodes = nodesOf(plan, "nnpostproc");
    bool changed = false;
    for (size_t i = 0; i < models_.size(); i++) {
        Running &model = models_[i];
        const ModelTraits &traits = plan.trios[i].traits;
        const LiveSettings wanted = liveSettingsFor(nodes[i], traits, model.traits.description);
        changed |=
            changeSettings(model.at(Section::Postprocess), model.settings, wanted.properties);
        if (!traits.engine || (traits.weights == model.traits.weights && wanted.suffice))
            continue;
        /* nninfer finds the engine that is loaded already, and changes over between two frames. */
        model.traits = traits;
        setProperty(
            model.at(Section::Inference),
            *std::ranges::find(nodesOf(plan, "nninfer")[i].properties, "model", &Property::name));
        changed = true;
    }
    monitor_->restyle(plan);
    const std::lock_guard lock(mutex_);
    if (archivist_)
        archivist_->restyle(plan);
    return changed;
}

void Stage::reopenResults()
{
    for (const Running &model : models_)
        g_signal_emit_by_name(model.at(Section::Postprocess), "reopen-results");
}

/* The elements have their counts only from their first frame until they stop. */
void Stage::resetCountsFiles(const StagePlan &plan)
{
    takeOverDefaultCounts(plan);
    for (const StagePlan::Trio &trio : plan.trios) {
        if (trio.countsFile)
            resetCountsFile(*trio.countsFile);
    }
}

void Stage::resetCounts()
{
    for (const Running &model : models_)
        g_signal_emit_by_name(model.at(Section::Postprocess), "reset-counts");
    try {
        if (pipeline_.failure() || left_ == 0)
            resetCountsFiles(plan_);
    } catch (const Error &error) {
        context_.console.say(Level::Error, error.what());
    }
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
    left_++;
    if (gate_)
        gate_->noteDeparture(frame);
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

/* An end of stream also follows an error, after which the flows may be tried again. */
void Stage::endBranches()
{
    if (pipeline_.failure())
        return;
    const std::lock_guard lock(mutex_);
    ended_ = true;
    for (const std::shared_ptr<Branch> &branch : branches_)
        branch->end();
}

StageTotals Stage::totals() const
{
    StageTotals totals;
    for (size_t i = 0; i < models_.size(); i++) {
        for (size_t section = 0; section < kSuffixes.size(); section++) {
            const Stats stats(models_[i].elements[section].get());
            totals.work[section].milliseconds += stats.number("mean-ms") * stats.number("frames");
            if (i == 0)
                totals.work[section].frames = stats.count("frames");
            addBrokerStats(totals.broker, stats);
            totals.resultsBlocked |= stats.flag("lines-blocked");
            if (static_cast<Section>(section) != Section::Inference)
                continue;
            totals.models.push_back(modelStatusOf(plan_.trios[i].model, stats));
            totals.failed = std::max(totals.failed, totals.models.back().failedFrames);
            if (i == 0)
                totals.skipped = stats.count("skipped");
        }
    }
    const std::lock_guard lock(mutex_);
    totals.dropped = inlet_->dropped() + abandoned_ + totals.failed;
    totals.unsavedEvents = archivist_ ? archivist_->unsaved() : unsaved_;
    totals.tallies = tallies_;
    return totals;
}

uint64_t Stage::takeFramesWithoutResults()
{
    if (!source_->isFinite() || pipeline_.failure() || std::exchange(resultsCounted_, true))
        return 0;
    return totals().failed;
}

uint64_t Stage::framesUnderWay() const
{
    const uint64_t gone = handed_ + inlet_->dropped();
    return inlet_->pushed() - gone;
}

Stage::Unsent Stage::unsent() const
{
    Unsent unsent;
    for (const Running &model : models_) {
        const Stats stats(model.at(Section::Postprocess));
        const uint64_t waiting = stats.count("broker-waiting");
        const uint64_t spooled = std::min(stats.count("broker-spooled"), waiting);
        unsent.lines += stats.count("lines-waiting");
        unsent.messages += waiting - spooled;
        unsent.spooled += spooled;
    }
    return unsent;
}

} // namespace nnpipe::app
