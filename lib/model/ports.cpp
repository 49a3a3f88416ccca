#include "model/ports.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace nnpipe {

namespace {

constexpr int64_t kLongestStatedSide = 16384;
constexpr int64_t kLargestBatch = 64;

/* Runtimes do not report an ONNX port's quantisation, nor a TensorFlow Lite one's per channel. */
void takeFromFile(std::vector<TensorInfo> &ports, const std::vector<TensorInfo> &written)
{
    for (size_t i = 0; i < ports.size() && ports.size() == written.size(); i++) {
        if (ports[i].name == written[i].name && ports[i].type == written[i].type &&
            !ports[i].isQuantized()) {
            ports[i].quantization = written[i].quantization;
            ports[i].channels = written[i].channels;
        }
    }
}

bool isOpen(const Shape &shape)
{
    return shape.empty() || *std::min_element(shape.begin(), shape.end()) < 0;
}

/* A closed shape may be reshaped. An open one must keep the sides that it has. */
bool canBe(const TensorInfo &port, const Shape &shape)
{
    if (!isOpen(port.shape))
        return TensorInfo{.shape = shape}.elements() == port.elements();
    return port.shape.size() != shape.size() ||
           std::equal(shape.begin(), shape.end(), port.shape.begin(),
                      [](int64_t given, int64_t own) { return own < 0 || own == given; });
}

/* A runtime that gives floats has already undone whatever quantisation the spec is about. */
void applySpec(TensorInfo &port, const TensorSpec &spec, const std::string &origin,
               const Path &file)
{
    if ((isInteger(port.type) && spec.type != port.type) || !canBe(port, spec.shape))
        throw Error(ErrorKind::Settings,
                    "{}: found {}, but that tensor of {} is {}. Give its type and shape, in the "
                    "order that 'nnpipe inspect' shows.",
                    origin, spec.text, file.string(), port.describe());
    if (spec.quantization)
        port.quantize(0, {*spec.quantization});
    if (!spec.channels.each.empty() && isInteger(port.type)) {
        port.quantization = {};
        port.channels = spec.channels;
    }
}

/* Rank 4 and a stated number of channels count first, and then the order. */
size_t findPicture(const Path &file, const std::vector<TensorInfo> &inputs)
{
    const auto likeness = [](const TensorInfo &input) {
        int channels = -1;
        for (const Layout layout : {Layout::Nchw, Layout::Nhwc}) {
            if (const std::optional<InputShape> shape = InputShape::of(input.shape, layout))
                channels = std::max(channels, shape->channels);
        }
        return std::tuple(channels >= 0, input.shape.size(), channels);
    };
    if (inputs.empty())
        throw Error(ErrorKind::Model, "{}: the model has no input. Use an image model.",
                    file.string());
    const auto best =
        std::max_element(inputs.begin(), inputs.end(),
                         [&](const auto &a, const auto &b) { return likeness(a) < likeness(b); });

    using enum DataType;
    constexpr std::array kTypes = {Float32, Float16, UInt8, Int8, Int16, Int32};
    if (std::find(kTypes.begin(), kTypes.end(), best->type) == kTypes.end())
        throw Error(
            ErrorKind::Model,
            "{}: the input is {}, but wanted float32, float16, uint8, int8, int16 or int32. "
            "Export the model with one of those.",
            file.string(), best->describe());
    return best - inputs.begin();
}

void checkCount(const Setting<std::vector<TensorSpec>> &specs, size_t wanted, const char *what,
                const Path &file)
{
    if (!specs->empty() && specs->size() != wanted)
        throw Error(ErrorKind::Settings, "{}: found {} specs, but {} has {} {}. Give one for each.",
                    specs.origin(), specs->size(), file.string(), wanted, what);
}

} // namespace

std::optional<InputShape> InputShape::of(const Shape &shape, Layout layout)
{
    if ((shape.size() != 3 && shape.size() != 4) || (shape.size() == 4 && shape[0] > kLargestBatch))
        return std::nullopt;
    const auto *dims = &shape[shape.size() - 3];
    const bool planar = layout == Layout::Nchw;
    const int64_t channels = dims[planar ? 0 : 2];
    const int64_t height = dims[planar ? 1 : 0];
    const int64_t width = dims[planar ? 2 : 1];
    if ((channels > 0 && channels != 1 && channels != 3) ||
        std::max(width, height) > kLongestStatedSide)
        return std::nullopt;
    const auto known = [](int64_t size) { return static_cast<int>(std::max<int64_t>(size, 0)); };
    return InputShape{layout, {known(width), known(height)}, known(channels)};
}

Shape InputShape::tensorShape(size_t rank) const
{
    Shape shape = {size.height, size.width};
    shape.insert(layout == Layout::Nchw ? shape.begin() : shape.end(), channels);
    if (rank == 4)
        shape.insert(shape.begin(), 1);
    return shape;
}

std::optional<size_t> Ports::batch() const
{
    const Shape &shape = inputs[picture].shape;
    if (shape.size() != 4)
        return 1;
    return shape[0] > 0 ? std::optional<size_t>(shape[0]) : std::nullopt;
}

Ports Ports::settle(const Path &file, const SessionInfo &session, const std::optional<Graph> &graph,
                    const InferenceSettings &settings)
{
    Ports ports{session.inputs, session.outputs, findPicture(file, session.inputs)};
    TensorInfo &picture = ports.inputs[ports.picture];
    if (graph) {
        takeFromFile(ports.inputs, graph->inputs);
        takeFromFile(ports.outputs, graph->outputs);
    }

    /* TensorFlow Lite reports a placeholder, mostly 1, for a dimension that the file leaves open.
     */
    if (graph && graph->inputs.size() == ports.inputs.size() && !isOpen(picture.shape) &&
        graph->inputs[ports.picture].shape.size() == picture.shape.size()) {
        const auto packed = InputShape::of(picture.shape, Layout::Nhwc);
        const auto chosen = packed ? packed : InputShape::of(picture.shape, Layout::Nchw);
        if (chosen && std::min(chosen->size.width, chosen->size.height) > 1)
            ports.placeholder = chosen->size;
        picture.shape = graph->inputs[ports.picture].shape;
    }

    checkCount(settings.inputTensors, 1, "input for the picture", file);
    for (const TensorSpec &spec : *settings.inputTensors) {
        applySpec(picture, spec, settings.inputTensors.origin(), file);
        if (isOpen(picture.shape))
            picture.shape = spec.shape;
    }
    checkCount(settings.outputTensors, ports.outputs.size(), "outputs", file);
    for (size_t i = 0; i < settings.outputTensors->size(); i++) {
        const TensorSpec &spec = (*settings.outputTensors)[i];
        applySpec(ports.outputs[i], spec, settings.outputTensors.origin(), file);
        ports.outputs[i].shape = spec.shape;
    }
    return ports;
}

} // namespace nnpipe
