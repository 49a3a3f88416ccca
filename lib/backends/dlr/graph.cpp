#include "backends/dlr/graph.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <map>

#include <nlohmann/json.hpp>

#include "backends/common/adapter.h"

namespace nnpipe::backend::dlr {

namespace {

using Json = nlohmann::json;
using Dims = std::vector<int64_t>;
using Weights = std::map<std::string, Dims>;

/* By NnpipeType. */
constexpr std::array<std::string_view, 11> kTypeNames = {"",      "float32", "float16", "float64",
                                                         "uint8", "int8",    "int16",   "int32",
                                                         "int64", "uint16",  "bool"};

[[noreturn]] void damaged(const Path &file, const std::string &reason)
{
    throw Failure(NNPIPE_ERROR_MODEL, file.filename().string() + " " + reason +
                                          ". Copy all three files of the bundle again.");
}

/* Reads the names and shapes in a .params file, and steps over the values. */
class WeightReader
{
public:
    explicit WeightReader(const Path &path)
        : path_(path), file_(path, std::ios::binary), left_(file_size(path))
    {
    }

    Weights read()
    {
        constexpr uint64_t kListMagic = 0xf7e58d4f05049cb7;
        require(number<uint64_t>() == kListMagic);
        skip(sizeof(uint64_t));
        std::vector<std::string> names;
        for (auto count = number<uint64_t>(); count > 0; count--) {
            const auto length = number<uint64_t>();
            require(length <= left_);
            copy(names.emplace_back(length, '\0').data(), length);
        }
        require(number<uint64_t>() == names.size());
        Weights weights;
        for (const std::string &name : names)
            weights[name] = readArray();
        return weights;
    }

private:
    Dims readArray()
    {
        constexpr uint64_t kArrayMagic = 0xdd5e40f096b4a13f;
        require(number<uint64_t>() == kArrayMagic);
        /* A reserved word, and the device. */
        skip(2 * sizeof(uint64_t));
        auto rank = number<uint32_t>();
        /* The element type. */
        skip(sizeof(uint32_t));
        Dims dims;
        for (; rank > 0; rank--)
            dims.push_back(number<int64_t>());
        skip(number<uint64_t>());
        return dims;
    }

    void require(bool sound) const
    {
        if (!sound)
            damaged(path_, "is truncated, or does not hold TVM weights");
    }

    void copy(char *destination, uint64_t bytes)
    {
        require(bytes <= left_ && file_.read(destination, static_cast<std::streamsize>(bytes)));
        left_ -= bytes;
    }

    void skip(uint64_t bytes)
    {
        require(bytes <= left_ && file_.seekg(static_cast<std::streamoff>(bytes), std::ios::cur));
        left_ -= bytes;
    }

    template <typename T>
    T number()
    {
        T value = 0;
        copy(reinterpret_cast<char *>(&value), sizeof(value));
        return value;
    }

    Path path_;
    std::ifstream file_;
    uint64_t left_;
};

/* Attributes are pairs of a type's name and a list, with an entry for each result of each node. */
const Json &attributeOf(const Json &root, const char *name, const Json &node, size_t result = 0)
{
    const size_t entry = root.at("node_row_ptr").at(node.get<size_t>()).get<size_t>() + result;
    return root.at("attrs").at(name).at(1).at(entry);
}

Port portOf(const Json &root, const Json &node, size_t result, std::string name)
{
    const auto dims = attributeOf(root, "shape", node, result).get<Dims>();
    checkRank(dims.size());
    if (std::any_of(dims.begin(), dims.end(), [](int64_t size) { return size < 0; }))
        throw Failure(NNPIPE_ERROR_MODEL, "the graph leaves a dimension open, which TVM's graph "
                                          "executor cannot run. Compile it with fixed shapes.");
    Port port = {std::move(name), NNPIPE_TYPE_UNSUPPORTED, {static_cast<uint32_t>(dims.size())}};
    std::copy(dims.begin(), dims.end(), port.shape.dims);
    const auto *type = std::find(kTypeNames.begin(), kTypeNames.end(),
                                 attributeOf(root, "dltype", node, result).get<std::string>());
    if (type != kTypeNames.end())
        port.type = static_cast<NnpipeType>(type - kTypeNames.begin());
    return port;
}

/* The compiler calls the constants that it lifts out p0, p1 and so on. */
bool isNamedLikeAWeight(const std::string &name)
{
    return name.size() > 1 && name[0] == 'p' &&
           name.find_first_not_of("0123456789", 1) == std::string::npos;
}

std::vector<Port> readInputs(const Json &root, const Bundle &bundle)
{
    const Weights weights = WeightReader(bundle.weights).read();
    const std::string owner = " of " + bundle.graph.filename().string();
    std::vector<Port> inputs;
    for (const Json &node : root.at("arg_nodes")) {
        auto name = root.at("nodes").at(node.get<size_t>()).at("name").get<std::string>();
        const auto weight = weights.find(name);
        /* DLR would run with whatever the memory of a missing weight holds. */
        if (weight == weights.end() && isNamedLikeAWeight(name) && root.at("arg_nodes").size() > 1)
            damaged(bundle.weights, "lacks the weight " + name.append(owner));
        if (weight == weights.end())
            inputs.push_back(portOf(root, node, 0, std::move(name)));
        else if (weight->second != attributeOf(root, "shape", node).get<Dims>())
            damaged(bundle.weights, "has another shape for the weight " + name.append(owner));
    }
    return inputs;
}

} // namespace

Graph Graph::read(const Bundle &bundle)
try {
    Graph graph = {readFile(bundle.graph)};
    const Json root = Json::parse(graph.json);
    graph.inputs = readInputs(root, bundle);
    for (const Json &head : root.at("heads"))
        graph.outputs.push_back(portOf(root, head.at(0), head.at(1).get<size_t>(),
                                       "output" + std::to_string(graph.outputs.size())));

    for (const Json &node : root.at("nodes")) {
        if (node.at("op") == "null")
            continue;
        auto function = node.at("attrs").at("func_name").get<std::string>();
        /* The executor does __nop and __copy itself. */
        if (!function.starts_with("__"))
            graph.functions.push_back(std::move(function));
    }
    if (root.at("attrs").contains("device_index")) {
        for (const Json &device : root.at("attrs").at("device_index").at(1))
            graph.devices.insert(device.get<int>());
    }
    return graph;
} catch (const Json::exception &error) {
    damaged(bundle.graph,
            "is not a whole TVM graph (" + std::string(error.what()).substr(0, 200) + ")");
}

} // namespace nnpipe::backend::dlr
