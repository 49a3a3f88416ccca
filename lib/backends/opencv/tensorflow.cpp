#include <algorithm>
#include <array>
#include <cstring>

#include <opencv2/dnn/layer.hpp>

#include "backends/common/frozen_graph.h"
#include "backends/opencv/network.h"

namespace nnpipe::backend::opencv {

namespace {

using Form = Network::Form;
using Shapes = std::vector<cv::dnn::MatShape>;

/* Keeps a walk through a graph with a loop from going on for ever. */
constexpr int kLongestWalk = 10000;

/* Upscalers end in this, and OpenCV's importer leaves it to the application. */
class DepthToSpace : public cv::dnn::Layer
{
public:
    explicit DepthToSpace(const cv::dnn::LayerParams &params)
        : Layer(params), block_(params.get<int>("block_size"))
    {
    }

    bool getMemoryShapes(const Shapes &inputs, int, Shapes &outputs, Shapes &) const override
    {
        const cv::dnn::MatShape &in = inputs.at(0);
        CV_Assert(in.size() == 4 && block_ > 0 && in[1] % (block_ * block_) == 0);
        outputs = {{in[0], in[1] / (block_ * block_), in[2] * block_, in[3] * block_}};
        return false;
    }

    void forward(cv::InputArrayOfArrays inputs, cv::OutputArrayOfArrays outputs,
                 cv::OutputArrayOfArrays internals) override
    {
        if (inputs.depth() != CV_32F)
            return forward_fallback(inputs, outputs, internals);
        std::vector<cv::Mat> in;
        std::vector<cv::Mat> out;
        inputs.getMatVector(in);
        outputs.getMatVector(out);
        const int channels = out[0].size[1];
        for (int plane = 0; plane < in[0].size[0] * in[0].size[1]; plane++) {
            const int batch = plane / in[0].size[1];
            const int depth = plane % in[0].size[1];
            const int cell = depth / channels;
            for (int y = 0; y < in[0].size[2]; y++) {
                const auto *from = in[0].ptr<float>(batch, depth, y);
                auto *to = out[0].ptr<float>(batch, depth % channels, y * block_ + cell / block_);
                for (int x = 0; x < in[0].size[3]; x++)
                    to[x * block_ + cell % block_] = from[x];
            }
        }
    }

private:
    int block_;
};

/* The registry is the whole process's, so the layer is in it only while a graph is imported. */
struct ExtraLayers {
    ExtraLayers()
    {
        cv::dnn::LayerFactory::registerLayer(
            "DepthToSpace", [](cv::dnn::LayerParams &params) -> cv::Ptr<cv::dnn::Layer> {
                return cv::makePtr<DepthToSpace>(params);
            });
    }
    ExtraLayers(const ExtraLayers &) = delete;
    ExtraLayers &operator=(const ExtraLayers &) = delete;
    ~ExtraLayers() { cv::dnn::LayerFactory::unregisterLayer("DepthToSpace"); }
};

std::string nodeOf(const std::string &tensor)
{
    return tensor.ends_with(":0") ? tensor.substr(0, tensor.size() - 2) : tensor;
}

/* The importer drops identities, and joins a bias to the layer before it. Empty if none is left. */
std::string layerFor(const cv::dnn::Net &net, const FrozenGraph &graph, std::string tensor)
{
    for (int step = 0; step < kLongestWalk; step++) {
        tensor = nodeOf(tensor);
        if (net.getLayerId(tensor) > 0)
            return tensor;
        const FrozenGraph::Node *node = graph.find(tensor);
        if (!node || node->inputs.empty() ||
            (node->type != "Identity" && node->type != "BiasAdd" && !node->type.starts_with("Add")))
            break;
        tensor = node->inputs[0];
    }
    return {};
}

/* A node's second input, if that is a constant of four integers, or else zeros. */
std::array<int32_t, 4> operandOf(const FrozenGraph &graph, const FrozenGraph::Node &node)
{
    std::array<int32_t, 4> numbers = {};
    const std::string_view content =
        node.inputs.size() > 1 ? graph.find(node.inputs[1])->content : "";
    if (content.size() == sizeof(numbers))
        std::memcpy(numbers.data(), content.data(), sizeof(numbers));
    return numbers;
}

/* OpenCV's blobs stay NCHW, so the last node that set TensorFlow's own layout decides. */
Form formOf(const Network &network, const FrozenGraph &graph, std::string tensor)
{
    for (int step = 0; step < kLongestWalk; step++) {
        const FrozenGraph::Node *node = graph.find(tensor);
        if (node && node->type == "Placeholder")
            return network.inputs[0].form;
        if (!node || node->inputs.empty())
            break;
        if (!node->dataFormat.empty())
            return node->dataFormat == "NCHW" ? Form::Same : Form::ChannelsLast;
        const std::array<int32_t, 4> operand = operandOf(graph, *node);
        if (node->type == "Reshape") {
            const int layer = network.net.getLayerId(nodeOf(tensor));
            const bool stated =
                node->inputs.size() > 1 && graph.find(node->inputs[1])->type == "Const";
            /* Newer importers go back to NCHW under the node's own name. */
            if (!stated || (layer > 0 && network.net.getLayer(layer)->type == "Permute"))
                return Form::ChannelsLast;
            /* The importer reshapes in TensorFlow's order, and swaps only sizes like [1,1,a,b]. */
            const auto single = [](int32_t size) { return size == 1 || size == -1; };
            return single(operand[0]) && single(operand[1]) ? Form::Relabelled : Form::Same;
        }
        if (node->type == "Transpose" && operand[1] != 1)
            return operand[1] == 3 ? Form::Same : Form::ChannelsLast;
        const auto data = std::find_if(node->inputs.begin(), node->inputs.end(), [&](auto &input) {
            return graph.find(input)->type != "Const";
        });
        if (data == node->inputs.end())
            break;
        tensor = *data;
    }
    return Form::ChannelsLast;
}

bool isPlanar(const NnpipeShape &shape)
{
    const auto fits = [](int64_t channels) { return channels == 1 || channels == 3; };
    return shape.rank == 4 && fits(shape.dims[1]) && !fits(shape.dims[3]);
}

void addInputs(Network &network, std::span<const NnpipeTensorInfo> known)
{
    const cv::Ptr<cv::dnn::Layer> source = network.net.getLayer(0);
    for (const NnpipeTensorInfo &input : known) {
        /* Cutting the graph may have dropped it. */
        if (known.size() > 1 && source->outputNameToIndex(input.name) < 0)
            continue;
        network.inputs.push_back(
            {input.name,
             {known.size() > 1 ? input.name : ""},
             isPlanar(input.shape) ? Form::Same : Form::ChannelsLast,
             input.type == NNPIPE_TYPE_UINT8 ? input.type : NNPIPE_TYPE_FLOAT32,
             input.shape});
    }
    if (network.inputs.empty())
        network.inputs.push_back({"input", {""}, Form::ChannelsLast});
}

/* Takes all of them, or none. */
bool addOutputs(Network &network, const FrozenGraph &graph, const std::vector<std::string> &names)
{
    for (const std::string &name : names) {
        const std::string layer = layerFor(network.net, graph, name);
        if (layer.empty()) {
            network.outputs.clear();
            return false;
        }
        network.outputs.push_back({name, {layer}});
    }
    return !names.empty();
}

} // namespace

Network loadTensorFlow(const ModelFiles &files, std::span<const NnpipeTensorInfo> inputs,
                       std::span<const NnpipeTensorInfo> knownOutputs,
                       const std::vector<std::string> &outputs)
{
    const std::string whole = readWholeFile(files.weights);
    const FrozenGraph graph(whole);
    /* A .pbtxt takes the place of the graph, and uses only its constants. */
    const std::string text = files.config.empty() ? "" : readWholeFile(files.config);
    const std::string cut = outputs.empty() || !text.empty() ? "" : graph.cutAt(outputs);
    const std::string &bytes = cut.empty() ? whole : cut;

    const ExtraLayers extra;
    Network network = {
        cv::dnn::readNetFromTensorflow(bytes.data(), bytes.size(), text.data(), text.size())};
    /* Layers are made on first use. */
    for (const std::string &name : network.net.getLayerNames())
        network.net.getLayer(network.net.getLayerId(name));
    addInputs(network, inputs);

    std::vector<std::string> names = outputs;
    for (size_t i = 0; outputs.empty() && text.empty() && i < knownOutputs.size(); i++)
        names.emplace_back(knownOutputs[i].name);
    if (!addOutputs(network, graph, names)) {
        if (!outputs.empty())
            throw Failure(NNPIPE_ERROR_OPTIONS, "OpenCV has no layer for one of 'outputs'. Name "
                                                "a node after it, or use another backend.");
        network.addLooseEnds();
    }
    for (Network::Port &output : network.outputs) {
        const std::string &layer = output.blobs[0];
        if (network.net.getLayer(network.net.getLayerId(layer))->type != "DetectionOutput" &&
            !layer.ends_with("/nhwc"))
            output.form = formOf(network, graph, layer);
    }
    for (const std::string &layer : network.net.getLayerNames()) {
        const FrozenGraph::Node *node = graph.find(layer);
        if (text.empty() && node && node->type == "Softmax" &&
            formOf(network, graph, layer) != Form::ChannelsLast)
            network.lastAxisLayers.push_back(layer);
    }
    return network;
}

} // namespace nnpipe::backend::opencv
