#include "backends/opencv/network.h"

#include <algorithm>

#include "backends/common/frozen_graph.h"

namespace nnpipe::backend::opencv {

namespace {

using Known = std::span<const NnpipeTensorInfo>;

Network loadCaffe(const ModelFiles &files)
{
    const std::string text = readWholeFile(files.config);
    Network network = {cv::dnn::readNetFromCaffe(files.config, files.weights)};
    std::vector<cv::dnn::MatShape> shapes;
    std::vector<cv::dnn::MatShape> unused;
    network.net.getLayerShapes(cv::dnn::MatShape(), 0, unused, shapes);

    /* OpenCV does not list the inputs' names, but says whether a word is one. */
    const cv::Ptr<cv::dnn::Layer> source = network.net.getLayer(0);
    for (size_t at = 0; (at = text.find_first_of("\"'", at)) != std::string::npos;) {
        const std::string word = text.substr(at + 1, text.find(text[at], at + 1) - at - 1);
        at++;
        const int found = word.empty() ? -1 : source->outputNameToIndex(word);
        if (found < 0)
            continue;
        const auto index = static_cast<size_t>(found);
        network.inputs.resize(std::max(network.inputs.size(), index + 1));
        Network::Port &input = network.inputs[index] = {word, {word}};
        if (index < shapes.size() && !shapes[index].empty()) {
            input.shape = shapeOf(shapes[index]);
            /* Makers' files ask for a batch of 10 crops. */
            input.shape.dims[0] = input.shape.rank > 1 ? 1 : input.shape.dims[0];
        }
    }
    if (network.inputs.empty())
        throw Failure(NNPIPE_ERROR_MODEL, files.config + " declares no input. Use the deployment "
                                                         "form of it, not the one for training.");
    return network;
}

/* Trying three channels would prove nothing: OpenCV takes the surplus for groups. */
bool isGrey(const cv::dnn::Net &net)
{
    constexpr int kSide = 256;
    std::vector<int> layers;
    std::vector<std::vector<cv::dnn::MatShape>> in;
    std::vector<std::vector<cv::dnn::MatShape>> out;
    try {
        net.getLayersShapes(cv::dnn::MatShape{1, 1, kSide, kSide}, layers, in, out);
        return net.getLayersCount("Convolution") > 0;
    } catch (const cv::Exception &) {
        return false;
    }
}

void settleShape(Network &network, Network::Port &input, Known known)
{
    NnpipeShape &shape = input.shape;
    if (shape.rank < 2 && network.inputs.size() == 1) {
        const bool given = known.size() == 1 && known[0].shape.rank > 1;
        shape = given ? known[0].shape : NnpipeShape{4, {1, -1, -1, -1}};
    }
    if (shape.rank > 1 && shape.dims[0] < 0)
        shape.dims[0] = 1;
    int64_t &channels = shape.dims[input.form == Network::Form::ChannelsLast ? 3 : 1];
    if (shape.rank == 4 && channels < 0 && shape.dims[1] < 0 && shape.dims[3] < 0)
        channels = isGrey(network.net) ? 1 : 3;
}

} // namespace

NnpipeShape shapeOf(const cv::dnn::MatShape &sizes)
{
    checkRank(sizes.size());
    NnpipeShape shape = {static_cast<uint32_t>(sizes.size())};
    std::copy(sizes.begin(), sizes.end(), shape.dims);
    return shape;
}

void Network::checkAxes() const
{
    for (const std::string &name : lastAxisLayers) {
        std::vector<cv::dnn::MatShape> in;
        std::vector<cv::dnn::MatShape> out;
        net.getLayerShapes(cv::dnn::MatShape(), net.getLayerId(name), in, out);
        const cv::dnn::MatShape &sizes = out.at(0);
        if (sizes.size() > 2 &&
            std::any_of(sizes.begin() + 2, sizes.end(), [](int size) { return size > 1; }))
            throw Failure(NNPIPE_ERROR_MODEL,
                          "OpenCV would run the softmax '" + name +
                              "' along the wrong axis. End the graph before it with the option "
                              "'outputs', or use another backend.");
    }
}

void Network::addLooseEnds()
{
    for (const std::string &name : net.getUnconnectedOutLayersNames())
        outputs.push_back({name, {name}});
}

Network loadNetwork(const ModelFiles &files, const NnpipeOpenParams &params)
{
    const Known inputs(params.known_inputs, params.known_input_count);
    const Known outputs(params.known_outputs, params.known_output_count);
    const std::vector<std::string> chosen = splitNames(findOption(params, "outputs"));

    Network network = files.format == Format::Onnx    ? loadOnnx(files, inputs, outputs)
                      : files.format == Format::Caffe ? loadCaffe(files)
                      : files.format == Format::Darknet
                          ? loadDarknet(files, params)
                          : loadTensorFlow(files, inputs, outputs, chosen);
    if (network.net.empty())
        throw Failure(NNPIPE_ERROR_MODEL,
                      "OpenCV finds no layers in it. If a file is truncated, copy it again.");

    if (!chosen.empty() && files.format != Format::TensorFlow) {
        network.outputs.clear();
        for (const std::string &name : chosen) {
            if (network.net.getLayerId(name) < 0)
                throw Failure(NNPIPE_ERROR_OPTIONS,
                              "the network has no layer '" + name +
                                  "'. Set 'outputs' to names of its layers, such as " +
                                  network.net.getLayerNames().back() + ".");
            network.outputs.push_back({name, {name}});
        }
    }
    if (network.outputs.empty())
        network.addLooseEnds();
    for (Network::Port &input : network.inputs)
        settleShape(network, input, inputs);
    return network;
}

} // namespace nnpipe::backend::opencv
