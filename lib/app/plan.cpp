#include "app/plan.h"

#include <algorithm>

#include "core/text.h"

namespace nnpipe::app {

namespace {

bool isLive(const InputConfig &input, const Machine &machine)
{
    using enum SourceKind;
    return input.kind == Camera || input.kind == Libcamera || input.kind == Rtsp ||
           input.kind == HttpStream || (input.kind == Fragment && machine.isLive(*input.source));
}

/* Real time spreads from a live or endless input, or a watched output, to all that it is mixed
 * with. */
void settleTiming(Plan &plan)
{
    for (SourcePlan &source : plan.sources) {
        const InputConfig &input = source.config;
        const bool endless = (input.loop || input.kind == SourceKind::TestPattern) && !input.frames;
        source.realTime = source.live || endless;
    }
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
        for (const InputConfig &input : config_.inputs)
            plan_.sources.push_back({input, unusedLabel(input.name),
                                     sourceChain(input, machine_, saidBefore),
                                     isLive(input, machine_)});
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
        const SourcePlan &source = plan_.sources[stage.source];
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
            const ModelConfig &model = config_.models[first.models[i]];
            const ModelTraits &traits = traits_[first.models[i]];
            std::vector<Property> defaults = {{"mode", source.drops() ? "live" : "every-frame"},
                                              {"stream-id", source.config.name}};
            if (drawsLater)
                defaults.push_back({"draw", "false"});
            for (size_t k = 0; i + 1 == first.models.size() && k < stream.choices.size(); k++)
                defaults.push_back({stream.choices[k].key->name, propertyText(stream.choices[k])});
            stage.trios.push_back(
                {unusedLabel(first.name + "-" + model.name), traits.name, traits.settings});
            stage.chain += modelChain(model, traits, stage.trios.back().prefix, defaults);
            const Description shared =
                i + 1 == first.models.size() ? stream.describe() : Description();
            if (const auto results = layered(traits.settings, shared).postprocess.results)
                stage.destinations.push_back(*results);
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
            if (drawsLater && branch.flow.output && !first.models.empty() &&
                !drawing.postprocess.draw)
                branch.chain.push_back(painter(drawing));
        }
    }

    /* With no nninfer before it, an nnpostproc draws the results that are on the frame. */
    static Node painter(const Description &settings)
    {
        Node node = {"nnpostproc"};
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
