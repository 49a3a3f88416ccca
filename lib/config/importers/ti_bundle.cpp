#include "config/importers/ti_bundle.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"
#include "config/importers/ti_parameters.h"

namespace nnpipe {

namespace {

constexpr const char *kDelegate = "tidl";

Setting<Task> readTask(const TiParameters &parameters)
{
    using enum Task;
    static const std::map<std::string, Task> kTasks = {
        {"classification", Classification}, {"cl", Classification},
        {"detection", Detection},           {"od", Detection},
        {"segmentation", Segmentation},     {"seg", Segmentation},
        {"keypoint-detection", Pose},       {"human-pose-estimation", Pose},
        {"depth-estimation", Depth}};
    const char *supported =
        "classification, detection, segmentation, keypoint_detection or depth_estimation";
    const std::optional<Value> value = parameters.value("task_type");
    if (!value)
        throw Error(ErrorKind::Settings, "{}: there is no task_type. Add it, with {}.",
                    parameters.path().string(), supported);
    const auto task = kTasks.find(canonicalSpelling(value->asText()));
    if (task == kTasks.end())
        throw Error(ErrorKind::Settings,
                    "{}: the task '{}' is not supported. Use a bundle for {}; or name the model "
                    "file itself, with decoder=raw, for its tensors.",
                    value->origin, value->text, supported);
    const bool points = task->second == Detection && *parameters.flag("postprocess.keypoint");
    return {points ? Pose : task->second, value->origin};
}

Setting<Size> readSize(const TiParameters &parameters, std::string_view key)
{
    const std::optional<Value> value = parameters.value(key);
    if (!value)
        return {};
    const std::vector<int> sides = value->asIntegers(1, kLongestSide);
    if (sides.size() > 2)
        value->refuse("one side, or [height, width].");
    /* Only edgeai-tidl-tools 8.2 has this key at the top, and only it writes the width first. */
    const bool widthFirst =
        parameters.entry("target_device") && parameters.entry("preprocess.mean");
    return {widthFirst ? Size{sides.front(), sides.back()} : Size{sides.back(), sides.front()},
            value->origin};
}

void readPadding(const TiParameters &parameters, const Value &padding, PreprocessSettings &settings)
{
    settings.resize = {Resize::Letterbox, padding.origin};
    const std::vector<std::string> parts = padding.asList();
    if (parts.size() > 1) {
        const Value place{.text = parts[1], .origin = padding.origin};
        settings.align = {static_cast<Align>(place.asChoice({"corner", "center"})), padding.origin};
    } else if (parameters.entry("preprocess.resize_with_pad")) {
        settings.align = {Align::Center, padding.origin};
    }

    if (const std::optional<Value> value = parameters.value("preprocess.pad_color")) {
        const std::vector<float> levels = value->asNumbers(0, 255, 0);
        settings.pad = {static_cast<int>(std::lround(levels[0])), value->origin};
        if (std::ranges::count(levels, levels[0]) != std::ssize(levels))
            settings.padColor = {value->asPerChannel(), value->origin};
    }
}

void readGeometry(const TiParameters &parameters, PreprocessSettings &settings)
{
    const Setting<Size> resize = readSize(parameters, "preprocess.resize");
    settings.size = readSize(parameters, "preprocess.crop");
    settings.size.inherit(resize);

    /* Up to SDK 8.1 only postprocess shows padding. Later, it may claim padding that is not done.
     */
    const bool early =
        !parameters.entry("preprocess.resize_with_pad") && parameters.entry("preprocess.mean");
    const char *key = early ? "postprocess.resize_with_pad" : "preprocess.resize_with_pad";
    const std::optional<Value> padding = parameters.value(key);
    const std::optional<Value> written = parameters.value("preprocess.resize");
    if (padding && *parameters.flag(key))
        readPadding(parameters, *padding, settings);
    else if (written && written->asList().size() == 1)
        settings.resize = {Resize::Crop, written->origin};
    else
        settings.resize = {Resize::Stretch, written ? written->origin : parameters.path().string()};

    /* A single number is the short side, so that a wide input may be wider than it. */
    const Size cut = *settings.size;
    const Size larger = {std::max(resize->width, cut.width), std::max(resize->height, cut.height)};
    if (resize && larger != cut)
        settings.resizeTo = {larger, resize.origin()};
}

void readArithmetic(const TiParameters &parameters, PreprocessSettings &settings)
{
    const Setting<bool> reversed = parameters.flag("preprocess.reverse_channels");
    const auto read = [&](const std::string &name, float neutral) -> Setting<PerChannel> {
        if (const std::optional<Value> value = parameters.value("session.input_" + name))
            return {value->asPerChannel(), value->origin};
        const std::optional<Value> early = parameters.value("preprocess." + name);
        if (!early)
            return {
                {neutral, neutral, neutral},
                fmt::format("{}: no {}, since the model has it", parameters.path().string(), name)};
        /* These are in RGB order, whatever the model takes. */
        PerChannel numbers = early->asPerChannel();
        if (*reversed)
            std::ranges::reverse(numbers);
        return {numbers, early->origin};
    };
    settings.mean = read("mean", 0);
    settings.scale = read("scale", 1);
    if (!std::ranges::all_of(*settings.scale, [](float factor) { return std::isnormal(factor); }))
        throw Error(ErrorKind::Settings, "{}: a factor is zero. Give 1 / std for each channel.",
                    settings.scale.origin());
    settings.color = {*reversed ? ColorOrder::Bgr : ColorOrder::Rgb,
                      reversed ? reversed.origin() : parameters.path().string()};

    for (const char *key : {"session.input_data_layout", "preprocess.data_layout"}) {
        if (const std::optional<Value> value = parameters.value(key))
            settings.layout = {static_cast<Layout>(value->asChoice({"nchw", "nhwc"})),
                               value->origin};
    }
}

/* Absolute paths are often those of the machine that made the bundle. */
Path locate(const Path &folder, const Path &written, const char *usualFolder)
{
    std::error_code failed;
    for (const Path &path : {folder / written, folder / usualFolder / written.filename(),
                             folder / written.filename()}) {
        if (std::filesystem::exists(path, failed))
            return path;
    }
    return folder / written;
}

Path artifactsOf(const TiParameters &parameters, const Path &folder)
{
    const std::optional<Value> value = parameters.value("session.artifacts_folder");
    return std::filesystem::absolute(locate(folder, value ? value->asText() : "artifacts", "."));
}

bool isGray(const std::optional<Graph> &graph, const PreprocessSettings &settings)
{
    if (!graph || graph->inputs.empty() || graph->inputs[0].shape.size() != 4 || !settings.layout)
        return false;
    return graph->inputs[0].shape[*settings.layout == Layout::Nchw ? 1 : 3] == 1;
}

Description describeBundle(const TiParameters &parameters, const Setting<Task> &task,
                           const std::optional<Graph> &graph)
{
    Description description{.postprocess = {{.task = task, .labels = readTiLabels(parameters)}}};
    readGeometry(parameters, description.preprocess);
    readArithmetic(parameters, description.preprocess);
    if (isGray(graph, description.preprocess))
        description.preprocess.color = {};
    if (*task == Task::Pose)
        description.postprocess.skeleton = readTiSkeleton(parameters);
    /* The file's own threshold is the low one for measuring mAP. */
    if (givesDetections(*task))
        description.postprocess.threshold = {0.5F, "the default of TI's apps"};
    return description;
}

} // namespace

std::optional<YamlFile::Entry> TiParameters::entry(std::string_view keys) const
{
    const size_t dot = keys.rfind('.');
    const std::optional<YamlFile::Entry> parent =
        dot == std::string_view::npos ? file_.root() : entry(keys.substr(0, dot));
    if (!parent || !parent->node.IsMap())
        return std::nullopt;
    return file_.find(*parent, std::string(keys.substr(dot + 1)));
}

std::optional<Value> TiParameters::value(std::string_view keys) const
{
    const std::optional<YamlFile::Entry> found = entry(keys);
    return found ? std::optional(file_.valueOf(*found)) : std::nullopt;
}

Setting<bool> TiParameters::flag(std::string_view keys) const
{
    const std::optional<Value> found = value(keys);
    if (!found || found->asList().empty())
        return {};
    const Value first{.text = found->asList()[0], .origin = found->origin};
    return {first.asFlag(), found->origin};
}

std::optional<Path> findTiParameters(const Path &path)
{
    if (isFile(path / "param.yaml"))
        return path / "param.yaml";
    if (!isYamlName(path) || !isFile(path))
        return std::nullopt;
    const std::string text = "\n" + readText(path, "model description");
    const auto has = [&](const char *key) { return text.find(key) != std::string::npos; };
    return has("\ntask_type:") && has("\nsession:") ? std::optional(path) : std::nullopt;
}

ModelSource readTiBundle(const Path &path)
{
    const TiParameters parameters(path);
    const Setting<Task> task = readTask(parameters);
    const Path folder = path.parent_path();
    const std::optional<Value> named = parameters.value("session.model_path");
    if (!named || named->asList().empty())
        throw Error(ErrorKind::Settings,
                    "{}: there is no model_path under session. Add it, as in 'model_path: "
                    "model/net.onnx'.",
                    path.string());
    const Path original =
        locate(folder, named->kind == Value::Kind::List ? named->items[0] : named->text, "model");

    /* TVM's artifacts are the whole model. Without the accelerator, their original is used. */
    const Path artifacts = artifactsOf(parameters, folder);
    const Path compiled = fileOfTvmBundle(artifacts);
    const bool tvm = isFile(compiled);
    if (!isFile(original) && !tvm)
        throw Error(ErrorKind::NotFound,
                    "{}: the model file {} does not exist. Copy the whole bundle, with its folder "
                    "'model'.",
                    named->origin, original.string());

    const std::optional<Graph> graph = isFile(original) ? readGraph(original) : std::nullopt;
    const Description common = describeBundle(parameters, task, graph);
    ModelSource source{path.filename() == "param.yaml"
                           ? std::filesystem::canonical(folder / ".").filename()
                           : original.stem(),
                       isFile(original) ? original : compiled, common};
    describeTiOutputs(parameters, graph, false, source.description);
    if (!isFile(original))
        return source;

    const bool tflite = toLower(original.extension().string()) == ".tflite";
    ModelSource::Accelerated &fast = source.accelerated.emplace(
        tvm ? compiled : original, common,
        tvm      ? "dlr"
        : tflite ? "tflite"
                 : "onnxruntime",
        kDelegate,
        fmt::format("{}: TI's accelerator (TIDL) is not on this machine, so the bundle runs on the "
                    "CPU. 'nnpipe doctor' says what is missing; delegate=none confirms the CPU.",
                    source.name));
    describeTiOutputs(parameters, graph, true, fast.description);
    InferenceSettings &inference = fast.description.inference;
    inference.backend = {fast.backend, path.string()};
    if (!tvm) {
        inference.delegate = {kDelegate, path.string()};
        inference.options = {{{"artifacts_folder", artifacts}}, path.string()};
    }
    return source;
}

} // namespace nnpipe
