#include <algorithm>
#include <cstring>
#include <sstream>

#include "backends/common/frozen_graph.h"
#include "backends/opencv/network.h"

namespace nnpipe::backend::opencv {

namespace {

struct Config {
    /* What OpenCV is given. */
    std::string text;
    /* With OpenCV's defaults. */
    NnpipeShape input = {4, {1, 3, 416, 416}};
};

/*
 * OpenCV zeroes the scores below a head's `thresh`, which is 0.2 unless the file says more. That
 * would overrule the user's threshold. A region keeps a small one, since it goes on to suppress.
 */
Config readConfig(const std::string &path)
{
    Config config;
    std::istringstream lines(readWholeFile(path));
    std::string section;
    for (std::string line; std::getline(lines, line);) {
        std::erase_if(line, [](char c) { return c == ' ' || c == '\t' || c == '\r'; });
        if (line.starts_with('['))
            section = line = line == "[network]" ? "[net]" : line;
        const bool head = section == "[yolo]" || section == "[region]";
        if (!head || !line.starts_with("thresh="))
            config.text += line + "\n";
        if (head && line == section)
            config.text += section == "[yolo]" ? "thresh=0\n" : "thresh=0.001\n";

        int axis = 1;
        for (const std::string_view key : {"channels=", "height=", "width="}) {
            if (section == "[net]" && line.starts_with(key))
                config.input.dims[axis] = std::strtol(&line[key.size()], nullptr, 10);
            axis++;
        }
    }
    if (config.text.find("[net]") == std::string::npos)
        throw Failure(NNPIPE_ERROR_MODEL, path + " has no [net] section. Name the model's Darknet "
                                                 ".cfg file in the option 'config'.");
    return config;
}

/* Three version numbers, and a count of pictures whose size depends on them. */
size_t headerSize(const std::string &weights)
{
    int32_t version[2] = {};
    std::memcpy(version, weights.data(), std::min(sizeof(version), weights.size()));
    return int64_t{version[0]} * 10 + version[1] >= 2 ? 20 : 16;
}

/* OpenCV leaves whatever the file does not fill uninitialised. */
void checkLength(Network &network, const ModelFiles &files, const std::string &weights,
                 const NnpipeOpenParams &params)
{
    size_t needed = headerSize(weights);
    for (const std::string &name : network.net.getLayerNames()) {
        const cv::Ptr<cv::dnn::Layer> layer = network.net.getLayer(network.net.getLayerId(name));
        if (layer->type != "Convolution" && layer->type != "InnerProduct" &&
            layer->type != "BatchNorm")
            continue;
        for (const cv::Mat &blob : layer->blobs)
            needed += blob.total() * sizeof(float);
    }
    const std::string sizes = files.weights + " has " + std::to_string(weights.size()) +
                              " bytes, but " + files.config + " needs " + std::to_string(needed);
    if (weights.size() < needed)
        throw Failure(NNPIPE_ERROR_MODEL, sizes + ". If it is truncated, copy it again; otherwise "
                                                  "use the .cfg that it was trained with.");
    if (weights.size() > needed)
        params.warn(params.host, (sizes + ". Unless the .cfg was cut short on purpose, the results "
                                          "will be wrong: use the one that it was trained with.")
                                     .c_str());
}

} // namespace

Network loadDarknet(const ModelFiles &files, const NnpipeOpenParams &params)
{
    const Config config = readConfig(files.config);
    const std::string weights = readWholeFile(files.weights);
    if (weights.size() < headerSize(weights))
        throw Failure(NNPIPE_ERROR_MODEL, files.weights + " is truncated. Copy it again.");
    Network network = {cv::dnn::readNetFromDarknet(config.text.data(), config.text.size(),
                                                   weights.data(), weights.size())};
    checkLength(network, files, weights, params);
    network.inputs.push_back(
        {"data", {""}, Network::Form::Same, NNPIPE_TYPE_FLOAT32, config.input});

    const std::vector<std::string> ends = network.net.getUnconnectedOutLayersNames();
    if (std::all_of(ends.begin(), ends.end(), [&](const std::string &name) {
            return network.net.getLayer(network.net.getLayerId(name))->type == "Region";
        }))
        network.outputs.push_back({"detections", ends, Network::Form::YoloRows});
    return network;
}

void joinRows(std::span<const cv::Mat> heads, cv::Size input, float *table)
{
    constexpr int kObjectness = 4;
    for (const cv::Mat &head : heads) {
        if (head.dims != 2 || head.cols != heads[0].cols || head.cols <= kObjectness + 1)
            throw Failure(NNPIPE_ERROR_MODEL, "the model's heads differ in their classes. Choose "
                                              "among them with the option 'outputs'.");
        for (int y = 0; y < head.rows; y++, table += head.cols) {
            const auto *row = head.ptr<float>(y);
            for (int i = 0; i < kObjectness; i++)
                table[i] = row[i] * static_cast<float>(i % 2 ? input.height : input.width);
            /* With new_coords=1, OpenCV 4.6 leaves the objectness unwritten. */
            const float best = *std::max_element(row + kObjectness + 1, row + head.cols);
            const float stated = row[kObjectness];
            const float objectness = stated >= best && stated <= 1 ? stated : best;
            table[kObjectness] = objectness;
            for (int i = kObjectness + 1; i < head.cols; i++)
                table[i] = objectness > 0 ? row[i] / objectness : 0;
        }
    }
}

} // namespace nnpipe::backend::opencv
