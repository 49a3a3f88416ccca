#include "app/config/flows.h"

#include <algorithm>
#include <cmath>

#include "app/config/entries.h"
#include "app/config/overrides.h"

namespace nnpipe::app {

namespace {

using Entry = YamlFile::Entry;

constexpr size_t kMostChained = 16;
constexpr Size kUsualGrid = {1280, 720};

class FlowReader
{
public:
    FlowReader(Document document, const Entry &flow) : document_(document), flow_(flow) {}

    WrittenFlow readList() const
    {
        /* The fifth is a name for debugging, which TI's apps accept and do not use. */
        const std::vector<Entry> items = document_.file.itemsOf(flow_);
        if (items.size() < 2 || items.size() > 5 || items[0].node.IsNull())
            refuse(flow_,
                   "[input, model, output], with an optional [x, y, width, height] at the end");
        WrittenFlow flow{{flow_.name, flow_.place}, referenceIn(items[0]), elementsIn(items[1])};
        if (items.size() > 2 && !items[2].node.IsNull())
            flow.output = referenceIn(items[2]);
        if (items.size() > 3 && !items[3].node.IsNull() &&
            !document_.diagnostics.attempt([&] { flow.tile = rectangleIn(items[3]); }))
            flow.tile = Rect();
        return flow;
    }

    std::vector<WrittenFlow> readMapping() const
    {
        WrittenFlow common{{flow_.name, flow_.place}};
        std::vector<Entry> models;
        std::vector<Entry> outputs;
        std::vector<Entry> tiles;
        KeyReader reader(document_);
        reader.onEntry("input", [&](const Entry &entry) { common.input = referenceIn(entry); });
        reader.onEntry("models", [&](const Entry &entry) { models = listIn(entry); });
        reader.onEntry("outputs", [&](const Entry &entry) { outputs = listIn(entry); });
        reader.onEntry("mosaic", [&](const Entry &entry) {
            tiles = document_.file.entriesOf(entry, YamlFile::Names::Own);
        });
        reader.onEntry("debug",
                       [&](const Entry &entry) { common.debug = readDebug(document_, entry); });
        refuseStreamKeys(reader);
        if (document_.file.find(flow_, "pipeline"))
            throw otherDialect(flow_.place);
        const bool clean = reader.read(flow_, fmt::format("the flow '{}'", flow_.name));
        if (common.input.name.empty() && clean)
            refuse(flow_, "a mapping with input, models and outputs");
        if (common.input.name.empty())
            return {};

        const size_t count = std::max<size_t>(models.empty() ? outputs.size() : models.size(), 1);
        if ((!outputs.empty() && outputs.size() != count) ||
            (!tiles.empty() && tiles.size() < count))
            document_.diagnostics.error(fmt::format(
                "{}: the flow '{}' has {} models, {} outputs and {} mosaic entries. Give an output "
                "and a mosaic entry for each model.",
                flow_.place, flow_.name, models.size(), outputs.size(), tiles.size()));

        std::vector<WrittenFlow> flows(count, common);
        for (size_t i = 0; i < count; i++) {
            if (count > 1)
                flows[i].name += fmt::format(".{}", i);
            if (i < models.size())
                flows[i].models = elementsIn(models[i]);
            if (i < outputs.size() && !outputs[i].node.IsNull())
                flows[i].output = referenceIn(outputs[i]);
            if (i < tiles.size()) {
                flows[i].tile = tileIn(tiles[i]);
                flows[i].place = tiles[i].place;
            }
        }
        return flows;
    }

    [[noreturn]] void refuse(const Entry &at, std::string_view wanted) const
    {
        throw Error(ErrorKind::Settings, "{}: the flow '{}' is not understood. Write {}.", at.place,
                    flow_.name, wanted);
    }

private:
    Reference referenceIn(const Entry &entry) const
    {
        if (!entry.node.IsScalar())
            refuse(entry, "the name of one entry here");
        return {document_.file.valueOf(entry).text, entry.place};
    }

    std::vector<Entry> listIn(const Entry &entry) const
    {
        return entry.node.IsSequence() ? document_.file.itemsOf(entry) : std::vector{entry};
    }

    std::vector<Reference> elementsIn(const Entry &entry) const
    {
        std::vector<Reference> elements;
        for (const Entry &item : entry.node.IsNull() ? std::vector<Entry>() : listIn(entry))
            elements.push_back(referenceIn(item));
        if (elements.size() > kMostChained)
            refuse(entry, fmt::format("at most {} models in a row", kMostChained));
        return elements;
    }

    Rect rectangleIn(const Entry &entry) const
    {
        const Value value = document_.file.valueOf(entry);
        const std::vector<int> numbers = value.asIntegers(0, kLongestFrameSide);
        if (numbers.size() != 4 || numbers[2] == 0 || numbers[3] == 0)
            value.refuse("[x, y, width, height], with a width and height above 0.");
        return {numbers[0], numbers[1], numbers[2], numbers[3]};
    }

    Rect tileIn(const Entry &entry) const
    {
        Rect tile;
        KeyReader reader(document_);
        reader.onInteger("pos_x", tile.x, 0, kLongestFrameSide);
        reader.onInteger("pos_y", tile.y, 0, kLongestFrameSide);
        reader.onInteger("width", tile.width, 1, kLongestFrameSide);
        reader.onInteger("height", tile.height, 1, kLongestFrameSide);
        if (reader.read(entry, fmt::format("the tile '{}'", entry.name)) && tile.empty())
            document_.diagnostics.error(
                fmt::format("{}: the tile '{}' lacks its width or height. Give both.", entry.place,
                            entry.name));
        return tile;
    }

    Document document_;
    const Entry &flow_;
};

/* Sides are even, so that tiles do not share a chroma sample. */
void placeInGrid(const std::vector<FlowConfig *> &flows, Size canvas, bool titled)
{
    const auto count = static_cast<int>(flows.size());
    const auto columns = static_cast<int>(std::ceil(std::sqrt(count)));
    const int rows = (count + columns - 1) / columns;
    const auto even = [](int length) { return length / 2 * 2; };
    const int top = titled ? even(canvas.height / 14) : 0;
    const int gap = even(canvas.height / 160);

    /* A cell has the shape of the canvas, which is the likeliest for the video too. */
    const int height = std::max(2, even((canvas.height - top - gap * (columns - 1)) / columns));
    const int width = std::max(2, even(height * canvas.width / canvas.height));
    const int left = even((canvas.width - columns * (width + gap) + gap) / 2);
    const int first = top + even((canvas.height - top - rows * (height + gap) + gap) / 2);
    for (int i = 0; i < count; i++)
        flows[i]->tile = {left + i % columns * (width + gap), first + i / columns * (height + gap),
                          width, height};
}

void layOutOn(OutputConfig &output, const std::vector<FlowConfig *> &flows, bool titled,
              Diagnostics &diagnostics)
{
    std::vector<FlowConfig *> open;
    Size extent;
    for (FlowConfig *flow : flows) {
        const Rect tile = flow->tile.value_or(Rect());
        extent = {std::max(extent.width, tile.right()), std::max(extent.height, tile.bottom())};
        if (!flow->tile)
            open.push_back(flow);
    }
    if (output.grid && !open.empty()) {
        output.size.inherit({kUsualGrid, output.place});
        placeInGrid(open, *output.size, titled);
    } else if (!open.empty() && flows.size() > 1) {
        diagnostics.error(fmt::format(
            "{}: the flow '{}' fills the output '{}', which the flow '{}' uses too. Give each flow "
            "a rectangle [x, y, width, height], or give the output 'layout: grid'.",
            open[0]->place, open[0]->name, output.name, flows[flows[0] == open[0] ? 1 : 0]->name));
    } else if (open.empty()) {
        output.size.inherit({{std::min(extent.width, kLongestFrameSide),
                              std::min(extent.height, kLongestFrameSide)},
                             output.place});
    }

    for (const FlowConfig *flow : output.size ? flows : std::vector<FlowConfig *>()) {
        const Rect tile = flow->tile.value_or(Rect());
        if (!tile.empty() && tile.intersected(Rect::of(*output.size)) != tile)
            diagnostics.error(fmt::format(
                "{}: the tile of the flow '{}' reaches to {},{}, outside the {}x{} of the output "
                "'{}'. Move or shrink it, or enlarge the output.",
                flow->place, flow->name, tile.right(), tile.bottom(), output.size->width,
                output.size->height, output.name));
    }
}

void checkInputsOf(const OutputConfig &output, const std::vector<FlowConfig *> &flows,
                   const AppConfig &config, Diagnostics &diagnostics)
{
    const bool isMosaic = flows.size() > 1 || flows[0]->tile;
    /* An input that is not defined has been reported. */
    if (output.kind == SinkKind::Folder && flows[0]->input < config.inputs.size() &&
        (isMosaic || config.inputs[flows[0]->input].kind != SourceKind::PictureSet))
        diagnostics.error(fmt::format(
            "{}: a folder takes one input that is a folder, pattern or list of pictures, and names "
            "its files after them. For other frames, write such as '{}%06d.jpg'.",
            output.sink.origin(), *output.sink));
    if (*output.matchesInput && isMosaic)
        diagnostics.error(fmt::format("{}: a mosaic has no one input to match. Remove this.",
                                      output.matchesInput.origin()));
}

/* Outputs on one port have one server, and that has one password. */
void checkSharedServer(const OutputConfig &output, std::span<const OutputConfig> earlier,
                       Diagnostics &diagnostics)
{
    const RtspAddress &own = output.rtsp;
    for (const OutputConfig &other : earlier) {
        if (own.port == 0 || other.rtsp.port != own.port)
            continue;
        if (own.path == other.rtsp.path || own.host != other.rtsp.host ||
            own.user != other.rtsp.user || own.password != other.rtsp.password)
            diagnostics.error(
                fmt::format("{}: the output '{}' has this port too. Give both the same "
                            "host, user and password, and each its own name after the slash.",
                            output.sink.origin(), other.name));
    }
}

} // namespace

std::vector<WrittenFlow> readFlows(Document document, const Entry &entry)
{
    const FlowReader reader(document, entry);
    if (entry.node.IsSequence())
        return {reader.readList()};
    if (!entry.node.IsMap())
        reader.refuse(entry, "[input, model, output], in square brackets");
    return reader.readMapping();
}

void layOut(AppConfig &config, Diagnostics &diagnostics)
{
    for (size_t index = 0; index < config.outputs.size(); index++) {
        std::vector<FlowConfig *> flows;
        for (FlowConfig &flow : config.flows) {
            if (flow.output == index)
                flows.push_back(&flow);
        }
        if (flows.empty())
            continue;
        layOutOn(config.outputs[index], flows, !config.title.empty(), diagnostics);
        checkSharedServer(config.outputs[index], std::span(config.outputs).first(index),
                          diagnostics);
        checkInputsOf(config.outputs[index], flows, config, diagnostics);
    }
}

} // namespace nnpipe::app
