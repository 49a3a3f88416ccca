#include <algorithm>

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "backends/common/frozen_graph.h"
#include "backends/opencv/network.h"

namespace nnpipe::backend::opencv {

namespace {

using Known = std::span<const NnpipeTensorInfo>;
using protozero::pbf_reader;

/* Field numbers of onnx.proto. */
// clang-format off
enum : uint32_t {
    kModelGraph = 7, kModelOpsets = 8,
    kOpsetDomain = 1, kOpsetVersion = 2,
    kGraphNodes = 1,
    kNodeType = 4, kNodeAttributes = 5,
    kAttributeName = 1, kAttributeInteger = 3, kAttributeType = 20,
};
// clang-format on

constexpr auto kBytes = protozero::pbf_wire_type::length_delimited;
constexpr int32_t kIntegerAttribute = 2;

int64_t opsetOf(const std::string &model)
{
    for (pbf_reader fields(model); fields.next(kModelOpsets, kBytes);) {
        pbf_reader opset = fields.get_message();
        pbf_reader domain = opset;
        const std::string name = domain.next(kOpsetDomain, kBytes) ? domain.get_string() : "";
        if ((name.empty() || name == "ai.onnx") &&
            opset.next(kOpsetVersion, protozero::pbf_wire_type::varint))
            return opset.get_int64();
    }
    return 0;
}

/* Copies a message, and passes each field of one number through `change`. */
template <typename Change>
std::string withEach(const std::string &message, uint32_t number, Change change)
{
    std::string copy;
    pbf_reader fields(message);
    for (const char *start = message.data(); fields.next(); start = fields.data().data()) {
        if (fields.tag() == number && fields.wire_type() == kBytes) {
            protozero::pbf_writer(copy).add_bytes(number, change(fields.get_bytes()));
        } else {
            fields.skip();
            copy.append(start, fields.data().data());
        }
    }
    return copy;
}

/* The axis is a softmax's only attribute. */
std::string withStatedAxis(std::string node)
{
    pbf_reader type(node);
    const std::string name = type.next(kNodeType, kBytes) ? type.get_string() : "";
    if ((name != "Softmax" && name != "LogSoftmax") || pbf_reader(node).next(kNodeAttributes))
        return node;
    std::string axis;
    protozero::pbf_writer attribute(axis);
    attribute.add_string(kAttributeName, "axis");
    attribute.add_int64(kAttributeInteger, -1);
    attribute.add_int32(kAttributeType, kIntegerAttribute);
    protozero::pbf_writer(node).add_message(kNodeAttributes, axis);
    return node;
}

/* From opset 13 a softmax's default axis is the last, and OpenCV 4.6 goes on with the second. */
cv::dnn::Net readNet(const std::string &path)
{
    const std::string original = readWholeFile(path);
    std::string stated;
    try {
        if (opsetOf(original) >= 13)
            stated = withEach(original, kModelGraph, [](const std::string &graph) {
                return withEach(graph, kGraphNodes, withStatedAxis);
            });
    } catch (const protozero::exception &) {
        throw Failure(NNPIPE_ERROR_MODEL, "the file is not a whole ONNX model. If it is truncated "
                                          "or damaged, copy it again.");
    }
    return stated.size() > original.size() ? cv::dnn::readNetFromONNX(stated.data(), stated.size())
                                           : cv::dnn::readNetFromONNX(path);
}

bool isPlain(const NnpipeTensorInfo &tensor, std::initializer_list<NnpipeType> types)
{
    return tensor.scale_count == 0 && std::count(types.begin(), types.end(), tensor.type) > 0;
}

} // namespace

Network loadOnnx(const ModelFiles &files, Known inputs, Known outputs)
{
    /* OpenCV 4 computes in floats, and gives its own meaning to 8-bit blobs. */
    const auto refuse = [](const NnpipeTensorInfo &tensor) {
        throw Failure(NNPIPE_ERROR_MODEL,
                      "OpenCV cannot keep the type of the tensor '" + std::string(tensor.name) +
                          "'. Export the model with float32 inputs and outputs, or use another "
                          "backend.");
    };
    Network network;
    for (const NnpipeTensorInfo &input : inputs) {
        if (!isPlain(input, {NNPIPE_TYPE_FLOAT32, NNPIPE_TYPE_UINT8}))
            refuse(input);
        network.inputs.push_back(
            {input.name, {input.name}, Network::Form::Same, input.type, input.shape});
    }
    for (const NnpipeTensorInfo &output : outputs) {
        if (!isPlain(output, {NNPIPE_TYPE_FLOAT32, NNPIPE_TYPE_INT32, NNPIPE_TYPE_INT64}))
            refuse(output);
    }

    network.net = readNet(files.weights);
    if (inputs.empty())
        network.inputs.push_back({"input", {""}, Network::Form::Same, NNPIPE_TYPE_FLOAT32});
    /* OpenCV lists the outputs by the alphabet, and the file's order is wanted. */
    if (!std::all_of(outputs.begin(), outputs.end(), [&](const NnpipeTensorInfo &output) {
            return *output.name && network.net.getLayerId(output.name) >= 0;
        }))
        return network;
    for (const NnpipeTensorInfo &output : outputs)
        network.outputs.push_back(
            {output.name, {output.name}, Network::Form::Same, output.type, output.shape});
    return network;
}

} // namespace nnpipe::backend::opencv
