#include "app/plan/plan.h"

#include <algorithm>
#include <map>

#include "app/plan/counts_files.h"
#include "app/plan/source_use.h"
#include "base/text.h"
#include "config/model_names.h"
#include "core/user_code.h"

namespace nnpipe::app {

namespace {

void settleEndlessness(SourcePlan &source, const HostCapabilities &host)
{
    using enum SourceKind;
    const InputConfig &input = source.config;
    bool ends = input.kind != TestPattern;
    if (input.kind == Fragment) {
        const FragmentTraits traits = host.traitsOf(*input.source);
        ends = traits.ends;
        source.live = traits.live || (traits.network && !ends);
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

void replaceOverride(ModelConfig &model, const PropertyOverride &replacement)
{
    std::erase_if(model.overrides,
                  [&](const PropertyOverride &one) { return one.key == replacement.key; });
    model.overrides.push_back(replacement);
}

class Planner
{
public:
    Planner(const AppConfig &config, const std::vector<ModelTraits> &traits,
            const HostCapabilities &host)
        : config_(config), traits_(traits), host_(host)
    {
    }

    Plan run()
    {
        const MessageCallback saidBefore = [](const std::string &) {};
        plan_.title = config_.title;
        for (const InputConfig &input : config_.inputs) {
            plan_.sources.push_back(
                {input, unusedLabel(input.name), sourceElements(input, host_, saidBefore)});
            settleEndlessness(plan_.sources.back(), host_);
        }
        for (const OutputConfig &output : config_.outputs)
            plan_.sinks.push_back(
                {output, unusedLabel(output.name), sinkElements(output, host_, saidBefore),
                 output.original ? containerElements(output.original->input) : ElementList(),
                 soundElements(output, host_)});
        nameModels();
        for (const FlowConfig &flow : config_.flows)
            add(flow);
        settleTiming(plan_);
        for (InferencePlan &inference : plan_.inferences)
            fill(inference);
        settleSourceUse(plan_);
        return std::move(plan_);
    }

private:
    /* As the elements would if all flows were one pipeline, which the printed line is. */
    void nameModels()
    {
        std::vector<ModelUse> uses;
        std::vector<const FlowConfig *> flows;
        for (const FlowConfig &flow : config_.flows) {
            if (!names_.try_emplace(flow.models).second)
                continue;
            std::set<size_t> earlier;
            for (const size_t model : flow.models) {
                const ModelTraits &traits = traits_[model];
                uses.push_back({traits.name, traits.file, traits.description, earlier});
                flows.push_back(&flow);
                earlier.insert(uses.size() - 1);
            }
        }
        assignModelNames(uses);
        for (size_t i = 0; i < uses.size(); i++)
            names_[flows[i]->models].push_back(uses[i].name);
    }

    void add(const FlowConfig &flow)
    {
        auto inference = std::ranges::find_if(plan_.inferences, [&](const InferencePlan &known) {
            return known.source == flow.input && known.renders[0].flow.models == flow.models;
        });
        if (inference == plan_.inferences.end())
            inference = plan_.inferences.insert(inference, {flow.input, unusedLabel(flow.name)});
        RenderPlan &render = inference->renders.emplace_back(flow, elementName(flow.name));
        if (!flow.output)
            return;

        const std::vector<std::string> &names = names_.at(flow.models);
        std::vector<TilePlan> &tiles = plan_.sinks[*flow.output].tiles;
        render.tile = tiles.size();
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

    void fill(InferencePlan &inference)
    {
        const FlowConfig &first = inference.renders[0].flow;
        const StreamConfig stream = streamOf(config_, first, traits_);

        inference.elements = {{"videoconvert"}};
        Description drawing;
        for (size_t i = 0; i < first.models.size(); i++) {
            const ModelTraits &traits = traits_[first.models[i]];
            addModelStage(inference, i, settingsForStage(stream, first, i, traits_));
            drawing = layered(traits.settings, drawing);
            drawing.postprocess.draw = traits.settings.postprocess.draw;
        }
        inference.settings = layered(drawing, stream.describe()).postprocess;
        if (inference.settings.givesEvents() && !first.models.empty()) {
            inference.save = stream.save;
            inference.ask = stream.ask;
        }
        if (inference.save && inference.save->annotatesClips())
            inference.clipEncoder = clipEncoder(*inference.save, host_, [](const std::string &) {});

        for (RenderPlan &render : inference.renders) {
            if (const std::optional<Size> size = sizeOf(render.flow))
                render.elements = scaledTo(size->width, size->height);
            /*
             * Each flow draws for itself, after its scaler, so lines stay sharp and flows can come
             * and go. The element is there even if idle, since a reload may change `draw`.
             */
            if (render.flow.output && !first.models.empty())
                render.elements.push_back(painter(drawing));
        }
    }

    /* The lowest score that is set anywhere counts, though an input's threshold beats the others.
     */
    BlurRule blurRuleFor(const FlowConfig &flow, const ModelTraits &traits,
                         const StreamConfig &stream) const
    {
        BlurRule rule = {.usualThreshold = traits.usualThreshold};
        rule.addClasses(config_.inputs[flow.input].stream.describe().postprocess);
        for (const size_t model : flow.models)
            rule.addClasses(traits_[model].settings.postprocess);
        const PostprocessSettings ofInput = stream.describe().postprocess;
        for (const PostprocessSettings *settings :
             {&ofInput, &traits.settings.postprocess, &traits.description.postprocess})
            rule.addThresholds(*settings);
        if (ofInput.threshold)
            rule.threshold = std::min(rule.threshold, stream.sharedThreshold);
        return rule;
    }

    /* Gives the stage's default counts file, if it needs one, and tells the input's other flows. */
    Path placeCounts(InferencePlan &inference, size_t position, const PostprocessSettings &own)
    {
        const FlowConfig &flow = inference.renders[0].flow;
        if (own.counts() || *own.ignore || *own.ground ||
            traits_[flow.models[position]].settings.preprocess.area)
            inference.sourceFolder = sourceFolderFor(host_.countsFolder, config_,
                                                     plan_.sources[inference.source].config);
        /* The last may be given its first zone by a reload. */
        else if (position + 1 < flow.models.size())
            return {};

        Path file = countsFileFor(host_.countsFolder, config_, flow, position);
        inference.countsFolder = file.parent_path();
        for (InferencePlan &other : plan_.inferences) {
            if (other.source != inference.source)
                continue;
            if (own.countsFile)
                other.namedCountsFiles.emplace_back(*own.countsFile);
            for (size_t i = 0; own.counts() && i < inference.renders.size(); i++)
                other.countsFilesInUse.emplace(file, inference.renders[i].flow.name);
        }
        return file;
    }

    /* `stream` is what the input adds to this model's settings. */
    void addModelStage(InferencePlan &inference, size_t position, const StreamConfig &stream)
    {
        const SourcePlan &source = plan_.sources[inference.source];
        const FlowConfig &flow = inference.renders[0].flow;
        const ModelConfig &model = config_.models[flow.models[position]];
        const ModelTraits &traits = traits_[flow.models[position]];
        PostprocessSettings own = layered(traits.settings, stream.describe()).postprocess;

        std::vector<Property> defaults = {{"mode", source.drops() ? "live" : "every-frame"},
                                          {"stream-id", source.config.name},
                                          {"draw", "false"}};
        for (const PropertyOverride &propertyOverride : stream.overrides)
            defaults.push_back({propertyOverride.key->name, propertyText(propertyOverride)});

        Path defaultFile = source.endless ? placeCounts(inference, position, own) : Path();
        const bool countsFileIsDefault = !own.countsFile && !defaultFile.empty();
        if (countsFileIsDefault) {
            own.countsFile = {std::exchange(defaultFile, {}), flow.place};
            defaults.push_back({"counts-file", *own.countsFile});
        }

        /* An input's threshold is the more particular, and so beats the model's. */
        ModelConfig adjusted = model;
        for (const PropertyOverride &ofInput : stream.overrides) {
            if (!ofInput.isOneOf({"threshold"}))
                continue;
            std::erase_if(defaults, [](const Property &one) { return one.name == "threshold"; });
            replaceOverride(adjusted, ofInput);
        }
        BlurRule blur = blurRuleFor(flow, traits, stream);
        const float reported =
            stream.describe().postprocess.threshold.valueOr(own.threshold.valueOr(1));
        if (!blur.classes.empty() && blur.threshold < std::min(reported, blur.usualThreshold))
            replaceOverride(
                adjusted, {findKey("blur-threshold"), {.text = fmt::format("{}", blur.threshold)}});

        inference.modelStages.push_back({.prefix = unusedLabel(flow.name + "-" + model.name),
                                         .model = names_.at(flow.models)[position],
                                         .settings = traits.settings,
                                         .postprocess = own,
                                         .traits = traits,
                                         .blur = std::move(blur),
                                         .countsFileIsDefault = countsFileIsDefault,
                                         .defaultCountsFile = defaultFile});
        inference.elements +=
            modelElements(adjusted, traits, inference.modelStages.back().prefix, defaults);
        for (const Destination &destination : *own.results)
            inference.destinations.push_back(destination.place);
        InferencePlan::ModelStage &modelStage = inference.modelStages.back();
        modelStage.routes = routesOf(own);
        modelStage.stream = own.streamId.valueOr(source.config.name);
    }

    /* With no nninfer before it, an nnpostproc draws the results that are on the frame. */
    static ElementSpec painter(const Description &settings)
    {
        ElementSpec node = {"nnpostproc"};
        if (settings.postprocess.draw)
            node.properties.push_back({"draw", "false"});
        for (const char *name :
             {"opacity", "text-size", "line-width", "color-by", "label-format"}) {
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
    const HostCapabilities &host_;
    Plan plan_;
    std::vector<std::string> labels_;
    /* For each list of models that a flow has, their names in results. */
    std::map<std::vector<size_t>, std::vector<std::string>> names_;
};

} // namespace

bool SinkPlan::isWatched() const
{
    if (config.kind == SinkKind::Element || config.kind == SinkKind::Fragment) {
        const std::string last = config.sink->substr(config.sink->rfind('!') + 1);
        return !containsAny(last, {"fake", "filesink", "fdsink", "splitmuxsink", "checksumsink"});
    }
    return config.kind != SinkKind::Recording && config.kind != SinkKind::Pictures &&
           config.kind != SinkKind::Folder;
}

BlurRule InferencePlan::blur() const
{
    BlurRule all;
    for (const ModelStage &modelStage : modelStages) {
        all.classes = modelStage.blur.classes;
        if (modelStage.traits.detector) {
            all.threshold = std::min(all.threshold, modelStage.blur.threshold);
            all.usualThreshold = std::min(all.usualThreshold, modelStage.blur.usualThreshold);
        }
    }
    return all;
}

InferencePlan withoutSchedulers(InferencePlan inference)
{
    for (InferencePlan::ModelStage &modelStage : inference.modelStages)
        modelStage.traits.scheduler.reset();
    return inference;
}

StreamConfig streamOf(const AppConfig &config, const FlowConfig &flow,
                      const std::vector<ModelTraits> &traits)
{
    StreamConfig stream = config.inputs[flow.input].stream;
    const bool detects =
        std::ranges::any_of(flow.models,
                            [&](size_t model) {
                                return traits[model].detector ||
                                       traits[model].settings.postprocess.hasScript();
                            }) ||
        std::ranges::count(stream.overrides, findKey("script"), &PropertyOverride::key) > 0;
    std::erase_if(stream.overrides, [&](const PropertyOverride &propertyOverride) {
        return !detects &&
               propertyOverride.isOneOf({"zones", "lines", "ignore", "limits", "ground"});
    });
    return stream;
}

StreamConfig settingsForStage(StreamConfig stream, const FlowConfig &flow, size_t position,
                              const std::vector<ModelTraits> &traits)
{
    const auto seesWholeFrame = [&](size_t model) {
        return traits[model].detector && !traits[model].settings.preprocess.regions;
    };
    const bool last = position + 1 == flow.models.size();
    const bool filters = std::ranges::any_of(flow.models, seesWholeFrame)
                             ? seesWholeFrame(flow.models[position])
                             : last;
    std::erase_if(stream.overrides, [&](const PropertyOverride &one) {
        return !(one.isOneOf({"threshold", "ignore", "limits"}) ? filters : last);
    });
    return stream;
}

bool InferencePlan::ModelStage::runsUserCode() const
{
    return postprocess.hasScript() || namesCodeFile(*postprocess.decoder);
}

Plan makePlan(const AppConfig &config, const std::vector<ModelTraits> &traits,
              const HostCapabilities &host)
{
    return Planner(config, traits, host).run();
}

} // namespace nnpipe::app
