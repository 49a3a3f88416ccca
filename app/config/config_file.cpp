#include "app/config/config_file.h"

#include <algorithm>
#include <map>

#include "app/config/entries.h"
#include "app/config/flows.h"
#include "app/config/overrides.h"
#include "base/text.h"

namespace nnpipe::app {

namespace {

using Entry = YamlFile::Entry;

/* Of each kind. */
constexpr size_t kMostEntries = 256;
constexpr size_t kLongestTitle = 1024;

/* One of inputs, models and outputs. An entry is read when a flow first names it. */
template <typename Config, typename ItsEntry = Entry>
struct EntryTable {
    const char *kind;
    Config (*read)(Document, const ItsEntry &);
    std::vector<Config> &used;
    std::vector<ItsEntry> entries;
    /* False if the section is there but could not be read, so that no name can be found. */
    bool whole = true;

    std::optional<size_t> use(Document document, const Reference &reference)
    {
        if (const auto known = std::ranges::find(used, reference.name, &Named::name);
            known != used.end())
            return known - used.begin();
        const auto entry = std::ranges::find(entries, reference.name, &Entry::name);
        if (entry != entries.end()) {
            used.push_back(read(document, *entry));
            return used.size() - 1;
        }

        std::vector<std::string> names;
        std::ranges::transform(entries, std::back_inserter(names), &Entry::name);
        if (whole)
            document.diagnostics.error(
                fmt::format("{}: there is no {} '{}'. {}", reference.place, kind, reference.name,
                            names.empty() ? fmt::format("Add it under '{}s:'.", kind)
                                          : suggestChoices(reference.name, names)));
        return std::nullopt;
    }

    /* TI's apps never look at these, so their mistakes cannot stop a config. */
    void lookOverUnused(Document document) const
    {
        for (const Entry &entry : entries) {
            if (entry.name == "blur" && !entry.node.IsMap() &&
                std::ranges::count(used, entry.name, &Named::name) == 0)
                document.diagnostics.error(fmt::format(
                    "{}: this names an unused {}, so nothing would be blurred. Indent 'blur' "
                    "further to put it into an input or a model, or move it to the top.",
                    entry.place, kind));
        }
        document.diagnostics.setLenient(true);
        for (const ItsEntry &entry : entries) {
            if (std::ranges::count(used, entry.name, &Named::name) == 0 &&
                !document.file.hasAnchor(entry))
                read(document, entry);
        }
        document.diagnostics.setLenient(false);
    }
};

class ConfigReader
{
public:
    ConfigReader(Document document, AppConfig &config)
        : document_(document), config_(config), inputs_{"input", readInput, config.inputs},
          models_{"model", readModel, config.models}, outputs_{"output", readOutput, config.outputs}
    {
    }

    void read(const SiteChanges &changes)
    {
        const bool clean = readTopLevel();
        std::vector<WrittenFlow> flows;
        for (const Entry &entry : flows_) {
            document_.diagnostics.attempt(
                [&] { std::ranges::move(readFlows(document_, entry), std::back_inserter(flows)); });
            if (flows.size() > kMostEntries)
                throw Error(ErrorKind::Settings,
                            "{}: there are more than {} flows. Split the config.", entry.place,
                            kMostEntries);
        }
        /* The API can give an app its first input, if it has a model for that. */
        if (flows_.empty() && clean && (!inputs_.entries.empty() || models_.entries.empty()))
            flows.push_back(onlyFlow());
        WrittenSite site = applyChanges(document_.file, changes, inputs_.entries, flows);
        std::ranges::transform(models_.entries, std::back_inserter(site.models), &Entry::name);
        config_.written = std::make_shared<const WrittenSite>(std::move(site));
        if (flows.size() > kMostEntries)
            throw Error(ErrorKind::Settings, "{}: there are more than {} flows. Split the config.",
                        flows.back().place, kMostEntries);
        for (const WrittenFlow &flow : flows)
            add(flow);
        for (InputConfig &input : config_.inputs) {
            inherit(input.stream, shared_);
            input.hasEnded = changes.contains(input.name) && changes.at(input.name).hasEnded &&
                             config_.written->inputs.at(input.name).inFile.empty();
        }

        inputs_.lookOverUnused(document_);
        models_.lookOverUnused(document_);
        outputs_.lookOverUnused(document_);
        layOut(config_, document_.diagnostics);
    }

private:
    std::vector<Entry> entriesIn(const Entry &section) const
    {
        std::vector<Entry> entries = document_.file.entriesOf(section, YamlFile::Names::Own);
        if (entries.size() > kMostEntries)
            throw Error(ErrorKind::Settings, "{}: there are more than {} {}. Split the config.",
                        section.place, kMostEntries, section.name);
        return entries;
    }

    bool readTopLevel()
    {
        KeyReader reader(document_);
        const auto listen = [&](auto &table) {
            reader.onEntry(table.kind + std::string("s"), [&](const Entry &section) {
                table.whole = false;
                for (const Entry &entry : entriesIn(section))
                    table.entries.push_back({entry});
                table.whole = true;
            });
        };
        reader.on("title", [&](const Value &value) {
            if (value.asText().size() > kLongestTitle)
                value.refuse(fmt::format("at most {} bytes.", kLongestTitle));
            config_.title = value.text;
        });
        listen(inputs_);
        listen(models_);
        listen(outputs_);
        reader.onEntry("flows", [&](const Entry &section) { flows_ = entriesIn(section); });
        reader.onEntry("debug", [&](const Entry &entry) { debug_ = readDebug(document_, entry); });
        reader.on("log_level",
                  [&](const Value &value) { config_.logLevel = value.asInteger(0, 3); });
        for (const char *name : {"zones", "lines", "ignore", "ground"})
            reader.refuse(name, "Move it into the input that it is drawn on.");
        listenToStreamKeys(document_, reader, shared_, Reach::AllStreams);

        const Entry &root = document_.file.root();
        const auto has = [&](const char *key) {
            return document_.file.find(root, key).has_value();
        };
        if (!has("inputs") && !has("flows") && (has("model") || has("task_type")))
            throw Error(ErrorKind::Settings,
                        "{}: this describes a model, and is not an app config. Name it as a "
                        "model_path in one.",
                        root.place);
        return reader.read(root, "the config");
    }

    WrittenFlow onlyFlow() const
    {
        const std::string &place = document_.file.root().place;
        if (inputs_.entries.size() != 1 || models_.entries.size() > 1 ||
            outputs_.entries.size() > 1)
            throw Error(ErrorKind::Settings, "{}: {}", place,
                        inputs_.entries.empty()
                            ? "there are no inputs. Add one, as in 'inputs: {cam: /dev/video0}'."
                            : "there are no flows, and more than one way to join the entries. Add "
                              "them, as in 'flows: {flow0: [input, model, output]}'.");
        WrittenFlow flow{{"flow0", place}, {inputs_.entries[0].name, place}};
        if (!models_.entries.empty())
            flow.models.push_back({models_.entries[0].name, place});
        if (!outputs_.entries.empty())
            flow.output = {outputs_.entries[0].name, place};
        return flow;
    }

    void add(const WrittenFlow &written)
    {
        const std::optional<size_t> input = inputs_.use(document_, written.input);
        FlowConfig flow{{written.name, written.place}, input.value_or(0), {}, {}, written.tile,
                        written.debug.value_or(debug_)};
        for (const Reference &reference : written.models) {
            if (const std::optional<size_t> model = models_.use(document_, reference))
                flow.models.push_back(*model);
        }
        if (written.output)
            flow.output = outputs_.use(document_, *written.output);
        if (written.models.empty() && !written.output)
            document_.diagnostics.error(
                fmt::format("{}: the flow '{}' has neither a model nor an output. Give it one.",
                            written.place, written.name));
        config_.flows.push_back(std::move(flow));
    }

    Document document_;
    AppConfig &config_;
    EntryTable<InputConfig, InputEntry> inputs_;
    EntryTable<ModelConfig> models_;
    EntryTable<OutputConfig> outputs_;
    std::vector<Entry> flows_;
    DebugConfig debug_;
    StreamConfig shared_;
};

} // namespace

AppConfig readAppConfig(const ConfigSource &source, Diagnostics &diagnostics)
{
    AppConfig config = {.file = source.file, .text = source.text, .content = source.content};
    diagnostics.attempt([&] {
        const MessageCallback report = [&](const std::string &said) { diagnostics.error(said); };
        if (!source.text && !config.content)
            config.content = std::make_shared<const std::string>(readText(source.file, "config"));
        const YamlFile file =
            source.text ? YamlFile::ofGenerated(*source.text, source.file, "config")
                        : YamlFile::withVariables(source.file, *config.content, "config", report);
        ConfigReader({file, diagnostics}, config).read(source.changes);
    });
    return config;
}

} // namespace nnpipe::app
