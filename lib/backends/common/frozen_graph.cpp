#include "backends/common/frozen_graph.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <set>
#include <sstream>

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "backends/common/adapter.h"

namespace nnpipe::backend {

namespace {

/* Field numbers of TensorFlow's graph.proto and what it imports. */
// clang-format off
enum : uint32_t {
    kGraphNodes = 1,
    kNodeName = 1, kNodeType = 2, kNodeInputs = 3, kNodeAttributes = 5,
    kEntryKey = 1, kEntryValue = 2,
    kValueText = 2, kValueTensor = 8,
    kTensorContent = 4,
};
// clang-format on

/* Visits the strings and nested messages, and skips the numbers. */
template <typename Visit>
void eachField(std::string_view message, Visit visit)
{
    protozero::pbf_reader reader(message.data(), message.size());
    while (reader.next()) {
        if (reader.wire_type() != protozero::pbf_wire_type::length_delimited) {
            reader.skip();
            continue;
        }
        const uint32_t number = reader.tag();
        const protozero::data_view view = reader.get_view();
        visit(number, std::string_view(view.data(), view.size()));
    }
}

std::string_view fieldOf(std::string_view message, uint32_t wanted)
{
    std::string_view found;
    eachField(message, [&](uint32_t number, std::string_view bytes) {
        if (number == wanted)
            found = bytes;
    });
    return found;
}

[[noreturn]] void refuse()
{
    throw Failure(NNPIPE_ERROR_MODEL, "the file is not a whole frozen TensorFlow graph. If it is "
                                      "truncated or damaged, copy it again.");
}

} // namespace

std::vector<std::string> splitNames(const char *list)
{
    std::string text = list ? list : "";
    std::replace(text.begin(), text.end(), ',', ' ');
    std::istringstream words(text);
    std::vector<std::string> names;
    for (std::string name; words >> name;)
        names.push_back(name);
    return names;
}

std::string readWholeFile(const std::string &path)
{
    std::ifstream file(path, std::ios::binary);
    if (!file)
        throw Failure(NNPIPE_ERROR_MODEL, "cannot read " + path + ": " + std::strerror(errno) +
                                              ". Check its path and permissions.");
    std::ostringstream bytes;
    bytes << file.rdbuf();
    return std::move(bytes).str();
}

FrozenGraph::FrozenGraph(std::string_view bytes)
{
    try {
        eachField(bytes, [&](uint32_t number, std::string_view field) {
            fields_.push_back({number, field, number == kGraphNodes ? addNode(field) : nullptr});
        });
    } catch (const protozero::exception &) {
        refuse();
    }
    if (nodes_.empty())
        refuse();
    /* A file that was cut between two nodes still parses. */
    for (const auto &[name, node] : nodes_) {
        for (const std::string &input : node.inputs) {
            if (!find(input))
                refuse();
        }
    }
}

const FrozenGraph::Node *FrozenGraph::addNode(std::string_view bytes)
{
    Node &node = nodes_[std::string(fieldOf(bytes, kNodeName))];
    eachField(bytes, [&](uint32_t number, std::string_view field) {
        if (number == kNodeType)
            node.type = field;
        if (number == kNodeInputs)
            node.inputs.emplace_back(field);
        if (number != kNodeAttributes)
            return;
        const std::string_view key = fieldOf(field, kEntryKey);
        const std::string_view value = fieldOf(field, kEntryValue);
        if (key == "data_format")
            node.dataFormat = fieldOf(value, kValueText);
        if (key == "value")
            node.content = fieldOf(fieldOf(value, kValueTensor), kTensorContent);
    });
    if (node.type.empty())
        refuse();
    return &node;
}

const FrozenGraph::Node *FrozenGraph::find(std::string_view tensor) const
{
    if (tensor.starts_with('^'))
        tensor.remove_prefix(1);
    const auto found = nodes_.find(tensor.substr(0, tensor.rfind(':')));
    return found == nodes_.end() ? nullptr : &found->second;
}

size_t FrozenGraph::countOperators() const
{
    return std::count_if(nodes_.begin(), nodes_.end(), [](const auto &entry) {
        return entry.second.type != "Const" && entry.second.type != "Placeholder";
    });
}

std::string FrozenGraph::cutAt(const std::vector<std::string> &tensors) const
{
    std::set<const Node *> needed;
    for (std::vector<std::string> waiting = tensors; !waiting.empty();) {
        const Node *node = find(waiting.back());
        if (!node)
            throw Failure(NNPIPE_ERROR_OPTIONS, "the graph has no node '" + waiting.back() +
                                                    "'. Set 'outputs' to names of its nodes.");
        waiting.pop_back();
        if (needed.insert(node).second)
            waiting.insert(waiting.end(), node->inputs.begin(), node->inputs.end());
    }

    std::string cut;
    protozero::pbf_writer graph(cut);
    for (const Field &field : fields_) {
        if (!field.node || needed.contains(field.node))
            graph.add_bytes(field.number, field.bytes.data(), field.bytes.size());
    }
    /* Importers take as outputs only what nothing uses, and one of these may feed another. */
    for (size_t i = 0; i < tensors.size(); i++) {
        protozero::pbf_writer node(graph, kGraphNodes);
        node.add_string(kNodeName, outputName(i));
        node.add_string(kNodeType, "Identity");
        node.add_string(kNodeInputs, tensors[i]);
    }
    return cut;
}

std::string FrozenGraph::outputName(size_t index)
{
    return "nnpipe/output" + std::to_string(index);
}

} // namespace nnpipe::backend
