#include "app/plan.h"

#include <algorithm>

#include "app/counts_files.h"
#include "core/text.h"

namespace nnpipe::app {

namespace {

void settleEndlessness(SourcePlan &source, const Machine &machine)
{
    using enum SourceKind;
    const InputConfig &input = source.config;
    bool ends = input.kind != TestPattern;
    if (input.kind == Fragment) {
        const FragmentTraits traits = machine.traitsOf(*input.source);
        ends = traits.ends;
        source.live = traits.live || (traits.network && !ends && !input.frames);
        source.reconnects = source.live && traits.network && !ends;
    } else {
        source.live = source.reconnects = input.kind == Camera || input.kind == Libcamera ||
                                          input.kind == Rtsp || input.kind == HttpStream;
    }
    source.realTime = source.endless = source.live || ((input.loop || !ends) && !input.frames);
}

/* Real time spreads from a live or endless input, or a watched output, to all that it is mixed
 * with. */
void settleTiming(Plan &plan)
{
    for (SinkPlan &sink : plan.sinks)
        sink.endless = std::ranges::any_of(
            sink.tiles, [&](const TilePlan &tile) { return plan.sources[tile.source].endless; });
    const auto isRealTime = [&](const TilePlan &tile) {
        return plan.sources[tile.source].realTime;
    };
    for (bool changed = true; std::exchange(changed, false);) {
        for (SinkPlan &sink : plan.sinks) {
            if (sink.realTime || !(sink.isWatched() || std::ranges::any_of(sink.tiles, isRealTime)))
                continue;
            changed = sink.realTime = true;
            for (const TilePlan &tile : sink.tiles)
                plan.sources[tile.source].realTime = true;
        }
    }
}

/* An element's name may not hold all that a user's can. */
std::string elementName(const std::string &name)
{
    std::string plain = name;
    std::ranges::replace_if(
        plain, [](unsigned char c) { return c > 127 || !(std::isalnum(c) || c == '-'); }, '_');
    return plain;
}

class Planner
{
public:
    Planner(const AppConfig &config, const std::vector<ModelTraits> &traits, const Machine &machine,
            PlanUse use)
        : config_(config), traits_(traits), machine_(machine), use_(use)
    {
    }

    Plan run()
    {
        const Notify saidBefore = [](const std::string &) {};
        plan_.title = config_.title;
        for (const InputConfig &input : config_.inputs) {
            plan_.sources.push_back(
                {input, unusedLabel(input.name), sourceChain(input, machine_, saidBefore)});
            settleEndlessness(plan_.sources.back(), machine_);
        }
        for (const OutputConfig &output : config_.outputs)
            plan_.sinks.push_back(
                {output, unusedLabel(output.name), sinkChain(output, machine_, saidBefore)});
        for (const FlowConfig &flow : config_.flows)
            add(flow);
        settleTiming(plan_);
        for (StagePlan &stage : plan_.stages)
            fill(stage);
        return std::move(plan_);
    }

private:
    void add(const FlowConfig &flow)
    {
        auto stage = std::ranges::find_if(plan_.stages, [&](const StagePlan &known) {
            return known.source == flow.input && known.branches[0].flow.models == flow.models;
        });
        if (stage == plan_.stages.end())
            stage = plan_.stages.insert(stage, {flow.input, unusedLabel(flow.name)});
        BranchPlan &branch = stage->branches.emplace_back(flow, elementName(flow.name));
        if (!flow.output)
            return;

        std::vector<std::string> names;
        for (const size_t model : flow.models)
            names.push_back(traits_[model].name);
        std::vector<TilePlan> &tiles = plan_.sinks[*flow.output].tiles;
        branch.tile = tiles.size();
        tiles.push_back({flow.input, flow.tile.value_or(Rect()),
                         names.empty() ? config_.inputs[flow.input].name : join(names, " + ")});
    }

    std::optional<Size> sizeOf(const FlowConfig &flow) const
    {
        if (!flow.output)
            return std::nullopt;
        const Setting<Size> &size = config_.outputs[*flow.output].size;
        return flow.tile ? flow.tile->size() : size ? std::optional(*size) : std::nullopt;
    }

    void fill(StagePlan &stage)
    {
        const FlowConfig &first = stage.branches[0].flow;
        /* Drawing after the scaler keeps lines and text sharp. */
        const bool scaled = std::ranges::any_of(stage.branches, [&](const BranchPlan &branch) {
            return sizeOf(branch.flow).has_value();
        });
        const bool shown = std::ranges::any_of(stage.branches, [](const BranchPlan &branch) {
            return branch.flow.output.has_value();
        });
        const bool drawsLater = scaled || !shown || use_ == PlanUse::Running;
        const StreamConfig stream = streamOf(config_, first, traits_);

        stage.chain = {{"videoconvert"}};
        Description drawing;
        for (size_t i = 0; i < first.models.size(); i++) {
            const ModelTraits &traits = traits_[first.models[i]];
            addTrio(stage, i, i + 1 == first.models.size() ? stream : StreamConfig(), drawsLater);
            drawing = layered(traits.settings, drawing);
            drawing.postprocess.draw = traits.settings.postprocess.draw;
        }
        stage.settings = layered(drawing, stream.describe()).postprocess;
        if (stream.save && stage.settings.counts())
            stage.save = stream.save;
        if (stage.save && !stage.save->clips.names.empty())
            stage.clipEncoder = clipEncoder(*stage.save, machine_);

        for (BranchPlan &branch : stage.branches) {
            if (const std::optional<Size> size = sizeOf(branch.flow))
                branch.chain = scaledTo(size->width, size->height);
            /* In a running app it is there even if idle, since a reload may change `draw`. */
            if (drawsLater && branch.flow.output && !first.models.empty() &&
                (!drawing.postprocess.draw || use_ == PlanUse::Running))
                branch.chain.push_back(painter(drawing));
        }
    }

    /* `stream` is what the input adds to this model's settings. */
    void addTrio(StagePlan &stage, size_t position, const StreamConfig &stream, bool drawsLater)
    {
        const SourcePlan &source = plan_.sources[stage.source];
        const FlowConfig &flow = stage.branches[0].flow;
        const ModelConfig &model = config_.models[flow.models[position]];
        const ModelTraits &traits = traits_[flow.models[position]];
        const PostprocessSettings own = layered(traits.settings, stream.describe()).postprocess;

        std::vector<Property> defaults = {{"mode", source.drops() ? "live" : "every-frame"},
                                          {"stream-id", source.config.name}};
        if (drawsLater)
            defaults.push_back({"draw", "false"});
        for (const Choice &choice : stream.choices)
            defaults.push_back({choice.key->name, propertyText(choice)});

        /* The last may be given its first zone by a reload. */
        Setting<std::string> countsFile = own.countsFile;
        Path defaultFile;
        if (source.endless && use_ == PlanUse::Running &&
            (own.counts() || position + 1 == flow.models.size())) {
            defaultFile = countsFileFor(machine_.countsFolder, config_, flow, position);
            for (StagePlan &other : plan_.stages) {
                if (own.counts() && other.source == stage.source)
                    other.countsFilesInUse.push_back(defaultFile);
            }
        }
        if (!countsFile && !defaultFile.empty()) {
            countsFile = {std::exchange(defaultFile, {}), flow.place};
            defaults.push_back({"counts-file", *countsFile});
        }

        stage.trios.push_back({unusedLabel(flow.name + "-" + model.name), traits.name,
                               traits.settings, traits, own.counts(), countsFile, defaultFile});
        stage.chain += modelChain(model, traits, stage.trios.back().prefix, defaults);
        if (own.results)
            stage.destinations.push_back(*own.results);
        if (!BrokerAddress::isMeant(*own.results))
            return;
        StagePlan::Trio &trio = stage.trios.back();
        trio.credentials = *own.credentials;
        trio.broker = BrokerAddress::parse(*own.results, own.results.origin());
        trio.stream = own.streamId.valueOr(source.config.name);
    }

    /* With no nninfer before it, an nnpostproc draws the results that are on the frame. */
    static Node painter(const Description &settings)
    {
        Node node = {"nnpostproc"};
        if (settings.postprocess.draw)
            node.properties.push_back({"draw", "false"});
        for (const char *name : {"opacity", "text-size"}) {
            if (const Setting<std::string> value = findKey(name)->show(settings))
                node.properties.push_back({name, *value});
        }
        return node;
    }

    std::string unusedLabel(const std::string &wanted)
    {
        std::string label = elementName(wanted);
        while (std::ranges::count(labels_, label) > 0)
            label += '_';
        return labels_.emplace_back(label);
    }

    const AppConfig &config_;
    const std::vector<ModelTraits> &traits_;
    const Machine &machine_;
    const PlanUse use_;
    Plan plan_;
    std::vector<std::string> labels_;
};

} // namespace

bool SinkPlan::isWatched() const
{
    if (config.kind == SinkKind::Element || config.kind == SinkKind::Fragment) {
        const std::string last = config.sink->substr(config.sink->rfind('!') + 1);
        return !mentions(last, {"fake", "filesink", "fdsink", "splitmuxsink", "checksumsink"});
    }
    return config.kind != SinkKind::Recording && config.kind != SinkKind::Pictures;
}

StagePlan withoutEngines(StagePlan stage)
{
    for (StagePlan::Trio &trio : stage.trios)
        trio.traits.engine.reset();
    return stage;
}

StreamConfig streamOf(const AppConfig &config, const FlowConfig &flow,
                      const std::vector<ModelTraits> &traits)
{
    StreamConfig stream = config.inputs[flow.input].stream;
    const bool detects =
        std::ranges::any_of(flow.models, [&](size_t model) { return traits[model].detector; });
    std::erase_if(stream.choices, [&](const Choice &choice) {
        return !detects && (choice.key == findKey("zones") || choice.key == findKey("lines"));
    });
    return stream;
}

Plan makePlan(const AppConfig &config, const std::vector<ModelTraits> &traits,
              const Machine &machine, PlanUse use)
{
    return Planner(config, traits, machine, use).run();
}

} // namespace nnpipe::app
