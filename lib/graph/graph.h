#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/files.h"
#include "core/tensor.h"

namespace nnpipe {

struct GraphNode {
    std::string name;
    std::string type;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    /* As text, in the file's order. A tensor or a nested graph is only summed up. */
    std::vector<std::pair<std::string, std::string>> attributes;
};

/* What a graph does to the picture, up to and including its first layer with weights. */
struct Stem {
    /* Its arithmetic with constants comes to x * scale + shift, for each channel. */
    std::array<double, 3> scale = {1, 1, 1};
    std::array<double, 3> shift = {};
    /* Whether the channels may have changed places before that. */
    bool reordersChannels = false;
    /* The least and the greatest input that it was quantised for. */
    std::optional<std::pair<double, double>> calibration;
    /* What a typical filter of the first convolution multiplies the input by. 0 if unknown. */
    double gain = 0;
    /* Whether a convolution cuts the picture into large patches, as in a vision transformer. */
    bool cutsPatches = false;
};

/* What a model's file says of itself, read with no runtime. */
struct Graph {
    /* As in "ONNX, opset 13". */
    std::string format;
    std::string producer;
    std::vector<TensorInfo> inputs;
    std::vector<TensorInfo> outputs;
    /* Other names for them, from signatures and metadata, by their own name. */
    std::map<std::string, std::string> aliases;
    std::vector<GraphNode> nodes;
    Stem stem;
    uint64_t weightBytes = 0;
    /* Files that hold weights, from the model's folder. */
    std::set<std::string> externalData;
    std::map<std::string, std::string> metadata;
    /* The files that are packed into the model's, by name. */
    std::map<std::string, std::string> attachments;
    /* Of an ONNX graph. Some exporters sign their work only here. */
    std::string name;

    std::map<std::string, size_t> countOperators() const;
};

/*
 * Reads ONNX, TensorFlow Lite, OpenVINO's IR, NCNN or a frozen graph. Another file, or a damaged
 * one, gives nothing.
 */
std::optional<Graph> readGraph(const Path &file);

} // namespace nnpipe
