/* The post-processing of TI's benchmark, as our own settings. */

#include <algorithm>
#include <map>
#include <numeric>

#include "config/importers/ti_parameters.h"
#include "config/keys.h"
#include "config/setting_text.h"

namespace nnpipe {

namespace {

/* A box, a label and a score. */
constexpr int kColumns = 6;
constexpr int kWidestRow = 1024;

struct Formatter {
    /* Column to[k] of a row becomes its old column from[k]. */
    std::vector<int> from;
    std::vector<int> to;
    const char *boxFormat = "xyxy";
};

Formatter formatterNamed(const Value &name)
{
    static const Formatter kSwapAxes = {{1, 0, 3, 2}, {0, 1, 2, 3}};
    static const std::map<std::string, Formatter> kFormatters = {
        {"DetectionFormatting", {}},
        {"DetectionBoxSL2BoxLS", {{5, 4}, {4, 5}}},
        {"DetectionYXYX2XYXY", kSwapAxes},
        {"DetectionXYXY2YXYX", kSwapAxes},
        {"DetectionYXHW2XYWH", kSwapAxes},
        {"Yolov4DetectionBoxSL2BoxLS", {{1, 2, 3, 4, 0}, {0, 1, 2, 3, 4}}},
        {"DetectionXYWH2XYXY", {.boxFormat = "xywh"}},
        /* Its result is for COCO's files. What it is given is still two corners. */
        {"DetectionXYXY2XYWH", {}},
        {"DetectionXYWH2XYXYCenterXY", {.boxFormat = "cxcywh"}}};
    std::vector<std::string> names;
    for (const auto &[known, formatter] : kFormatters) {
        if (known == name.asText())
            return formatter;
        names.push_back(known);
    }
    throw Error(ErrorKind::Settings, "{}: there is no formatter '{}'. {}", name.origin, name.text,
                suggestChoices(name.text, names));
}

Formatter readFormatter(const TiParameters &parameters, Task task)
{
    const std::optional<YamlFile::Entry> entry = parameters.entry("postprocess.formatter");
    /* TI's apps read a pose's score before its label, whatever the file says. */
    if (!entry)
        return task == Task::Pose ? formatterNamed({.text = "DetectionBoxSL2BoxLS"}) : Formatter();
    if (!entry->node.IsMap())
        return formatterNamed(parameters.file().valueOf(*entry));

    const std::optional<Value> from = parameters.value("postprocess.formatter.src_indices");
    if (!from) {
        const std::optional<Value> name = parameters.value("postprocess.formatter.name");
        return name ? formatterNamed(*name) : Formatter();
    }
    Formatter formatter{from->asIntegers(0, kWidestRow)};
    const size_t count = formatter.from.size();
    if (const std::optional<Value> to = parameters.value("postprocess.formatter.dst_indices")) {
        formatter.to = to->asIntegers(0, kWidestRow);
    } else if (count == 2 || count == 4 || count == kColumns) {
        formatter.to.resize(count);
        std::iota(formatter.to.begin(), formatter.to.end(), count == 2 ? 4 : 0);
    }
    if (formatter.to.size() != count)
        from->refuse("as many as dst_indices, or without those, 2, 4 or 6.");
    return formatter;
}

/* Whether the model has picked its boxes, as those of TI's zoo have. Other heads are recognised. */
bool givesRows(const std::optional<Graph> &graph, Task task)
{
    constexpr int kWidestBoxRow = 8;
    if (!graph || graph->outputs.empty())
        return true;
    const auto weight = [](const TensorInfo &output) {
        return std::pair(output.shape.size(), output.shape.empty() ? 0 : output.shape.back());
    };
    const auto [rank, width] = weight(std::ranges::max(graph->outputs, {}, weight));
    const auto isTable = [&, widest = rank](const TensorInfo &output) {
        return weight(output).first == widest && weight(output).second > 1;
    };
    if (width <= 0)
        return true;
    if (std::ranges::count_if(graph->outputs, isTable) > 1)
        return false;
    return task == Task::Pose ? width > kColumns && width <= kWidestRow && width % 3 == 0
                              : width >= 4 && width <= kWidestBoxRow;
}

class OutputReader
{
public:
    OutputReader(const TiParameters &parameters, const std::optional<Graph> &graph,
                 Description &description)
        : parameters_(parameters), graph_(graph), description_(description),
          task_(*description.postprocess.task)
    {
    }

    void read(bool accelerated)
    {
        const char *logits = "postprocess.logits_bbox_to_bbox_ls";
        const std::optional<YamlFile::Entry> ranges = parameters_.entry(logits);
        const bool raw = ranges && ranges->node.IsMap();
        if (!givesDetections(task_)) {
            if (graph_ && graph_->outputs.size() > 1)
                set("output-transform", "order(0)");
        } else if (!raw && *parameters_.flag(logits)) {
            readQueries();
        } else if (!raw && !accelerated && endsInTfLiteSuppression()) {
            /* The operator leaves the rows beyond its count unwritten, so that has to be read. */
            set("decoder", "ssd");
        } else if (!raw && givesRows(graph_, task_)) {
            readRows();
        } else {
            readRawHead();
        }
    }

private:
    void set(const char *key, const std::string &text)
    {
        const std::optional<YamlFile::Entry> section = parameters_.entry("postprocess");
        const std::string place = section ? section->place : parameters_.path().string();
        findKey(key)->assign(description_, {.text = text, .origin = place + ": postprocess"});
    }

    bool endsInTfLiteSuppression() const
    {
        return graph_ && std::ranges::any_of(graph_->nodes, [](const GraphNode &node) {
                   return containsAny(node.type, {"tflite_detection_postprocess"});
               });
    }

    void readRawHead()
    {
        if (const auto iou = parameters_.value("postprocess.detection_nms_threshold"))
            findKey("iou")->assign(description_, *iou);
    }

    void readQueries()
    {
        const std::string format = readFormatter(parameters_, task_).boxFormat;
        set("decoder", "detr");
        set("columns", "0 = classes; 1 = box");
        set("activation", "softmax");
        set("background", "last");
        set("box-format", format);
        readUnits(format);
    }

    /* If the file does not say, it is inferred from the output values. */
    void readUnits(std::string_view format)
    {
        const Setting<bool> normalized = parameters_.flag("postprocess.normalized_detections");
        /* This formatter multiplies by the input's size, which is why the file then says false. */
        if (format == "cxcywh")
            set("box-units", "normalized");
        else if (normalized)
            description_.postprocess.boxUnits = {
                *normalized ? BoxUnits::Normalized : BoxUnits::Pixels, normalized.origin()};
    }

    std::vector<int> joinedOutputs() const
    {
        constexpr size_t kJoined = 3;
        std::vector<int> outputs = {0, 1, 2};
        if (const std::optional<Value> order = parameters_.value("postprocess.shuffle_indices"))
            outputs = order->asIntegers(0, kWidestRow);
        outputs.resize(std::min(outputs.size(), kJoined));

        const std::optional<Value> shapes = parameters_.value("postprocess.reshape_list");
        const size_t kept = shapes && !shapes->items.empty()     ? shapes->items.size()
                            : graph_ && !graph_->outputs.empty() ? graph_->outputs.size()
                                                                 : kWidestRow;
        std::erase_if(outputs, [&](size_t output) { return output >= kept; });
        return outputs;
    }

    void readRows()
    {
        const Formatter formatter = readFormatter(parameters_, task_);
        std::vector<int> columns(kColumns);
        std::iota(columns.begin(), columns.end(), 0);
        for (size_t k = 0; k < formatter.to.size(); k++) {
            if (formatter.to[k] < kColumns)
                columns[formatter.to[k]] = formatter.from[k];
        }
        if (const std::optional<Value> value = parameters_.value("postprocess.ignore_index")) {
            const int ignored = value->asInteger(0, kWidestRow);
            for (int &column : columns)
                column += column >= ignored ? 1 : 0;
        }
        /* The score goes before the label, as in the end-to-end family. */
        std::swap(columns[4], columns[5]);

        const bool pose = task_ == Task::Pose;
        set("output-transform", fmt::format("rows({}); pick(0,{}{})", textOf(joinedOutputs()),
                                            textOf(columns), pose ? ",..." : ""));
        set("decoder", pose ? "end-to-end-pose" : "end-to-end");
        set("columns", pose ? "box, score, class-id, keypoints" : "box, score, class-id");
        set("suppression", "none");
        set("activation", "none");
        set("box-format", formatter.boxFormat);
        readUnits(formatter.boxFormat);
    }

    const TiParameters &parameters_;
    const std::optional<Graph> &graph_;
    Description &description_;
    const Task task_;
};

} // namespace

void describeTiOutputs(const TiParameters &parameters, const std::optional<Graph> &graph,
                       bool accelerated, Description &description)
{
    OutputReader(parameters, graph, description).read(accelerated);
}

} // namespace nnpipe
