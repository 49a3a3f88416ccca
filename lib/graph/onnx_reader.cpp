#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "graph/proto_message.h"
#include "graph/readers.h"
#include "graph/stem.h"

namespace nnpipe::graph {

namespace onnx {
namespace {

/* Field numbers of onnx.proto. */
// clang-format off
enum : uint32_t {
    kModelProducer = 2, kModelProducerVersion = 3, kModelGraph = 7, kModelOpsets = 8,
    kModelMetadata = 14,
    kOpsetDomain = 1, kOpsetVersion = 2,
    kEntryKey = 1, kEntryValue = 2,
    kGraphNodes = 1, kGraphName = 2, kGraphWeights = 5, kGraphInputs = 11, kGraphOutputs = 12,
    kNodeInputs = 1, kNodeOutputs = 2, kNodeName = 3, kNodeType = 4, kNodeAttributes = 5,
    kAttributeName = 1, kAttributeFloat = 2, kAttributeInteger = 3, kAttributeText = 4,
    kAttributeTensor = 5, kAttributeGraph = 6, kAttributeFloats = 7, kAttributeIntegers = 8,
    kAttributeTexts = 9,
    kTensorDims = 1, kTensorType = 2, kTensorFloats = 4, kTensorIntegers = 5, kTensorName = 8,
    kTensorRaw = 9, kTensorExternal = 13, kTensorLocation = 14,
    kValueName = 1, kValueType = 2, kTypeTensor = 1, kTypeElement = 1, kTypeShape = 2,
    kShapeDims = 1, kDimValue = 1,
};
// clang-format on

DataType typeOf(int64_t code)
{
    using enum DataType;
    static constexpr std::array kTypes = {Unsupported, Float32, UInt8,   Int8,
                                          UInt16,      Int16,   Int32,   Int64,
                                          Unsupported, Bool,    Float16, Float64};
    return code >= 0 && code < std::ssize(kTypes) ? kTypes.at(code) : Unsupported;
}

TensorInfo infoOfWeights(const ProtoMessage &tensor)
{
    return {tensor.text(kTensorName), typeOf(tensor.integer(kTensorType)),
            tensor.integers(kTensorDims)};
}

TensorInfo infoOfPort(const ProtoMessage &port)
{
    const ProtoMessage type = port.message(kValueType).message(kTypeTensor);
    TensorInfo info{port.text(kValueName), typeOf(type.integer(kTypeElement))};
    for (const ProtoMessage &dimension : type.message(kTypeShape).messages(kShapeDims))
        info.shape.push_back(dimension.has(kDimValue) ? dimension.integer(kDimValue) : -1);
    return info;
}

StoredTensor storedOf(const ProtoMessage &tensor)
{
    StoredTensor stored{infoOfWeights(tensor), tensor.bytes(kTensorRaw)};
    const std::vector<int64_t> integers = tensor.integers(kTensorIntegers);
    stored.listed = isInteger(stored.info.type)
                        ? std::vector<float>(integers.begin(), integers.end())
                        : tensor.floats(kTensorFloats);
    return stored;
}

std::string textOf(const ProtoMessage &attribute)
{
    if (attribute.has(kAttributeTensor)) {
        const TensorInfo info = infoOfWeights(attribute.message(kAttributeTensor));
        return fmt::format("{} {}", nameOf(info.type), describe(info.shape));
    }
    if (attribute.has(kAttributeGraph))
        return fmt::format("a graph of {} nodes",
                           attribute.message(kAttributeGraph).messages(kGraphNodes).size());
    if (attribute.has(kAttributeInteger))
        return std::to_string(attribute.integer(kAttributeInteger));
    if (const std::vector<float> one = attribute.floats(kAttributeFloat); !one.empty())
        return fmt::format("{}", one[0]);
    return attribute.has(kAttributeIntegers) ? listOf(attribute.integers(kAttributeIntegers))
           : attribute.has(kAttributeFloats) ? listOf(attribute.floats(kAttributeFloats))
           : attribute.has(kAttributeTexts)  ? listOf(attribute.texts(kAttributeTexts))
                                             : attribute.text(kAttributeText);
}

using Constants = std::map<std::string, ProtoMessage>;

/* ONNX has no quantised tensors. The parameters are inputs of the operator beside the port. */
struct QuantizingOperator {
    const char *type;
    /* The zero point follows the scale. */
    size_t scaleInput;
};

constexpr std::array<QuantizingOperator, 3> kConsumers = {
    {{"DequantizeLinear", 1}, {"QLinearConv", 1}, {"QLinearMatMul", 1}}};
constexpr std::array<QuantizingOperator, 8> kProducers = {{{"QuantizeLinear", 1},
                                                           {"QLinearConv", 6},
                                                           {"QLinearMatMul", 6},
                                                           {"QLinearAdd", 6},
                                                           {"QLinearMul", 6},
                                                           {"QLinearSigmoid", 3},
                                                           {"QLinearSoftmax", 3},
                                                           {"QLinearConcat", 0}}};

bool onlyMovesValues(const GraphNode &node)
{
    static const std::set<std::string> kTypes = {"Identity", "Reshape", "Transpose",
                                                 "Flatten",  "Squeeze", "Unsqueeze"};
    return kTypes.contains(node.type);
}

void takeQuantization(TensorInfo &port, const GraphNode &node, size_t scaleInput, bool moved,
                      const Constants &constants)
{
    const auto valuesAt = [&](size_t input) {
        const auto found = constants.find(input < node.inputs.size() ? node.inputs[input] : "");
        return found == constants.end() ? std::vector<float>() : storedOf(found->second).reals();
    };
    const std::vector<float> scales = valuesAt(scaleInput);
    std::vector<float> zeros = valuesAt(scaleInput + 1);
    zeros.resize(scales.size());
    std::vector<Quantization> each;
    for (size_t i = 0; i < scales.size(); i++) {
        const bool sane = std::abs(zeros[i]) < 1 << 24;
        each.push_back({scales[i], sane ? static_cast<int32_t>(zeros[i]) : 0});
    }

    const auto rank = static_cast<int>(port.shape.size());
    int axis = 1;
    for (const auto &[name, value] : node.attributes) {
        if (name == "axis")
            axis = parseInteger(value, -rank, rank).value_or(axis);
    }
    if (!moved || each.size() == 1)
        port.quantize(axis < 0 ? axis + rank : axis, std::move(each));
}

/* Follows a port into the graph, past operators that only move values, to one that quantises. */
void findQuantization(TensorInfo &port, bool isInput, const Graph &graph,
                      const Constants &constants)
{
    constexpr int kMostSteps = 8;
    const auto near = isInput ? &GraphNode::inputs : &GraphNode::outputs;
    const auto far = isInput ? &GraphNode::outputs : &GraphNode::inputs;
    using Operators = std::span<const QuantizingOperator>;

    std::string name = port.name;
    bool moved = false;
    for (int step = 0; step < kMostSteps && isInteger(port.type); step++) {
        const auto node = std::find_if(graph.nodes.begin(), graph.nodes.end(), [&](const auto &n) {
            return !(n.*near).empty() && (n.*near)[0] == name && !(n.*far).empty();
        });
        if (node == graph.nodes.end())
            return;
        for (const auto &known : isInput ? Operators(kConsumers) : Operators(kProducers)) {
            if (node->type == known.type)
                takeQuantization(port, *node, known.scaleInput, moved, constants);
        }
        if (!onlyMovesValues(*node))
            return;
        moved |= node->type != "Identity";
        name = ((*node).*far)[0];
    }
}

GraphNode readNode(const ProtoMessage &message, Constants &constants)
{
    GraphNode node{message.text(kNodeName), message.text(kNodeType), message.texts(kNodeInputs),
                   message.texts(kNodeOutputs)};
    for (const ProtoMessage &attribute : message.messages(kNodeAttributes)) {
        node.attributes.emplace_back(attribute.text(kAttributeName), textOf(attribute));
        if (node.type == "Constant" && !node.outputs.empty() && attribute.has(kAttributeTensor))
            constants[node.outputs[0]] = attribute.message(kAttributeTensor);
    }
    return node;
}

} // namespace
} // namespace onnx

std::optional<Graph> readOnnx(std::string_view bytes)
{
    using namespace onnx;
    const ProtoMessage model(bytes);
    if (!model.has(kModelGraph))
        return std::nullopt;

    Graph graph{"ONNX", std::string(trim(model.text(kModelProducer) + " " +
                                         model.text(kModelProducerVersion)))};
    for (const ProtoMessage &opset : model.messages(kModelOpsets)) {
        if (opset.text(kOpsetDomain).empty() || opset.text(kOpsetDomain) == "ai.onnx")
            graph.format = fmt::format("ONNX, opset {}", opset.integer(kOpsetVersion));
    }
    for (const ProtoMessage &entry : model.messages(kModelMetadata))
        graph.metadata[entry.text(kEntryKey)] = entry.text(kEntryValue);

    const ProtoMessage body = model.message(kModelGraph);
    graph.name = body.text(kGraphName);
    Constants constants;
    for (const ProtoMessage &tensor : body.messages(kGraphWeights))
        constants[tensor.text(kTensorName)] = tensor;
    for (const ProtoMessage &node : body.messages(kGraphNodes))
        graph.nodes.push_back(readNode(node, constants));
    for (const auto &[name, tensor] : constants) {
        graph.weightBytes += infoOfWeights(tensor).bytes();
        for (const ProtoMessage &entry : tensor.messages(kTensorExternal)) {
            if (entry.text(kEntryKey) == "location" && tensor.integer(kTensorLocation) == 1)
                graph.externalData.insert(entry.text(kEntryValue));
        }
    }

    /* Old exporters list the weights among the inputs. */
    for (const ProtoMessage &port : body.messages(kGraphInputs)) {
        if (!constants.contains(port.text(kValueName)))
            findQuantization(graph.inputs.emplace_back(infoOfPort(port)), true, graph, constants);
    }
    for (const ProtoMessage &port : body.messages(kGraphOutputs))
        findQuantization(graph.outputs.emplace_back(infoOfPort(port)), false, graph, constants);
    graph.stem = traceStem(graph, [&](const std::string &name) {
        const auto found = constants.find(name);
        return found == constants.end() ? std::nullopt : std::optional(storedOf(found->second));
    });
    return graph;
}

} // namespace nnpipe::graph
