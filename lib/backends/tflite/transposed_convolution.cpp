/*
 * XNNPACK has a fast kernel for this operator, but sees the graph only once every operator has a
 * kernel of the runtime's. This one runs wherever no delegate takes the node.
 */

#include "backends/tflite/transposed_convolution.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <numeric>
#include <optional>

namespace nnpipe::backend::tflite {

namespace {

constexpr const char *kName = "Convolution2DTransposeBias";

/* How the node's custom options begin. */
struct Settings {
    int32_t padding;
    int32_t strideX;
    int32_t strideY;
};

struct Axis {
    int input;
    int kernel;
    int stride;
    int trimmed;

    int64_t output() const { return int64_t{stride} * (input - 1) + kernel - trimmed; }

    /* Where a tap of an input position lands, which may be outside the output. */
    int target(int position, int tap) const { return position * stride + tap - trimmed / 2; }
};

Axis axisOf(int input, int kernel, int stride, bool same)
{
    return {input, kernel, stride, same ? std::max(0, kernel - 1 - (input - 1) % stride) : 0};
}

/* Channels come last, and the weights are [output channel][y][x][input channel]. */
struct Layer {
    const Tensor &input;
    const Tensor &weights;
    const Tensor &bias;
    Tensor &output;
    int batch;
    int inputChannels;
    int outputChannels;
    Axis y;
    Axis x;
};

bool holdsFloats(const Tensor &tensor, int rank)
{
    return tensor.type == kFloat32 && tensor.dims->size == rank &&
           std::ranges::min(tensor.dims->values()) > 0;
}

std::optional<Layer> layerOf(Context &context, const Node &node)
{
    Settings settings = {};
    if (node.inputs->size != 3 || node.outputs->size != 1 ||
        node.customDataSize < static_cast<int>(sizeof(settings)))
        return std::nullopt;
    std::memcpy(&settings, node.customData, sizeof(settings));
    const auto inputs = node.inputs->values();
    if (std::min({inputs[0], inputs[1], inputs[2], node.outputs->values()[0]}) < 0 ||
        std::min(settings.strideX, settings.strideY) < 1 ||
        (settings.padding != kSame && settings.padding != kValid))
        return std::nullopt;

    const Tensor &input = context.tensors[inputs[0]];
    const Tensor &weights = context.tensors[inputs[1]];
    const Tensor &bias = context.tensors[inputs[2]];
    Tensor &output = context.tensors[node.outputs->values()[0]];
    if (!holdsFloats(input, 4) || !holdsFloats(weights, 4) || !holdsFloats(bias, 1) ||
        output.type != kFloat32)
        return std::nullopt;

    const auto picture = input.dims->values();
    const auto kernel = weights.dims->values();
    const Axis y = axisOf(picture[1], kernel[1], settings.strideY, settings.padding == kSame);
    const Axis x = axisOf(picture[2], kernel[2], settings.strideX, settings.padding == kSame);
    if (kernel[3] != picture[3] || kernel[0] != bias.dims->values()[0] ||
        std::max(y.output() + y.trimmed, x.output() + x.trimmed) > INT_MAX)
        return std::nullopt;
    return Layer{input, weights, bias, output, picture[0], picture[3], kernel[0], y, x};
}

Status prepare(Context *context, Node *node)
{
    const std::optional<Layer> layer = layerOf(*context, *node);
    if (!layer) {
        context->reportError(context,
                             "%s needs a float32 input, weights and bias that fit each other, and "
                             "valid padding and strides",
                             kName);
        return kError;
    }
    IntArray *shape = api().createIntArray(4);
    const int dims[] = {layer->batch, static_cast<int>(layer->y.output()),
                        static_cast<int>(layer->x.output()), layer->outputChannels};
    std::ranges::copy(dims, shape->values().begin());
    return context->resizeTensor(context, &layer->output, shape);
}

/* Adds what one input pixel gives to the output picture. */
void spread(const Layer &layer, const float *pixel, int y, int x, float *picture)
{
    const auto *weights = static_cast<const float *>(layer.weights.data);
    const int64_t taps = int64_t{layer.y.kernel} * layer.x.kernel;
    for (int64_t tap = 0; tap < taps; tap++) {
        const int row = layer.y.target(y, static_cast<int>(tap / layer.x.kernel));
        const int column = layer.x.target(x, static_cast<int>(tap % layer.x.kernel));
        if (row < 0 || row >= layer.y.output() || column < 0 || column >= layer.x.output())
            continue;
        float *sums = picture + (row * layer.x.output() + column) * layer.outputChannels;
        for (int channel = 0; channel < layer.outputChannels; channel++)
            sums[channel] = std::inner_product(
                pixel, pixel + layer.inputChannels,
                weights + (channel * taps + tap) * layer.inputChannels, sums[channel]);
    }
}

Status invoke(Context *context, Node *node)
{
    const std::optional<Layer> layer = layerOf(*context, *node);
    if (!layer)
        return kError;
    const int64_t pixels = layer->y.output() * layer->x.output();
    const auto *pixel = static_cast<const float *>(layer->input.data);
    auto *picture = static_cast<float *>(layer->output.data);
    for (int item = 0; item < layer->batch; item++, picture += pixels * layer->outputChannels) {
        for (int64_t i = 0; i < pixels; i++)
            std::copy_n(static_cast<const float *>(layer->bias.data), layer->outputChannels,
                        picture + i * layer->outputChannels);
        for (int y = 0; y < layer->y.input; y++) {
            for (int x = 0; x < layer->x.input; x++, pixel += layer->inputChannels)
                spread(*layer, pixel, y, x, picture);
        }
    }
    return kOk;
}

} // namespace

void addTransposedConvolution(TfLiteInterpreterOptions *options)
{
    static const Registration kKernel = {nullptr, nullptr, prepare, invoke};
    if (api().addCustomOp && api().createIntArray)
        api().addCustomOp(options, kName, &kKernel, 1, 1);
}

} // namespace nnpipe::backend::tflite
