#include "backends/onnxruntime/model_nodes.h"

#include <filesystem>
#include <fstream>

#include <protozero/pbf_reader.hpp>

namespace nnpipe::backend::ort {

namespace {

/* Field numbers in onnx.proto. */
constexpr uint32_t kModelGraph = 7;
constexpr uint32_t kGraphNode = 1;
constexpr uint32_t kNodeName = 3;
constexpr uint32_t kNodeOperator = 4;

/* Moves to the next such field that holds a string or a message. */
bool nextField(protozero::pbf_reader &message, uint32_t field)
{
    return message.next(field, protozero::pbf_wire_type::length_delimited);
}

std::string stringField(protozero::pbf_reader message, uint32_t field)
{
    return nextField(message, field) ? message.get_string() : "";
}

} // namespace

std::vector<std::string> readModelNodes(const char *path)
{
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(path, error);
    std::string bytes(error ? 0 : size, '\0');
    std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));

    std::vector<std::string> nodes;
    try {
        protozero::pbf_reader model(bytes);
        if (!nextField(model, kModelGraph))
            return {};
        for (protozero::pbf_reader graph = model.get_message(); nextField(graph, kGraphNode);) {
            const protozero::pbf_reader node = graph.get_message();
            const std::string type = stringField(node, kNodeOperator);
            if (type != "Constant")
                nodes.push_back(type + " (" + stringField(node, kNodeName) + ")");
        }
    } catch (const protozero::exception &) {
        return {};
    }
    return nodes;
}

} // namespace nnpipe::backend::ort
