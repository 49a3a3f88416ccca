#include "backends/kserve/messages.h"

#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

#include "backends/common/adapter.h"

namespace nnpipe::kserve {

namespace {

using backend::Failure;
using Json = nlohmann::json;

/* In the order of NnpipeType. */
constexpr std::array<std::string_view, 11> kDatatypes = {
    "", "FP32", "FP16", "FP64", "UINT8", "INT8", "INT16", "INT32", "INT64", "UINT16", "BOOL"};

/* Null if there is none. A server's JSON is never copied or printed, as those recurse. */
const Json &member(const Json &object, const char *name)
{
    static const Json kNothing;
    const auto found = object.find(name);
    return found == object.end() ? kNothing : *found;
}

std::string textIn(const Json &object, const char *name)
{
    const Json &value = member(object, name);
    return value.is_string() ? value.get<std::string>() : "";
}

Json parseLeniently(const std::string &text)
{
    return Json::parse(text, nullptr, false);
}

Json parseObject(const std::string &text)
{
    Json json = parseLeniently(text);
    if (!json.is_object())
        refuseAnswer("is not a JSON object");
    return json;
}

Port readPort(const Json &tensor)
{
    Port port{textIn(tensor, "name")};
    const std::string datatype = textIn(tensor, "datatype");
    const Json &shape = member(tensor, "shape");
    if (port.name.empty() || datatype.empty() || !shape.is_array())
        refuseAnswer("has a tensor without a name, datatype or shape");
    if (std::ranges::any_of(port.name, [](unsigned char c) { return c < ' '; }))
        refuseAnswer("has a control character in a tensor's name");

    const auto *known = std::ranges::find(kDatatypes, datatype);
    if (known == kDatatypes.end())
        throw Failure(NNPIPE_ERROR_MODEL,
                      "the tensor '" + printable(port.name) + "' has the unsupported type " +
                          printable(datatype) +
                          ". Serve a model that takes pixels and gives floats or signed integers.");
    port.type = static_cast<NnpipeType>(known - kDatatypes.begin());

    backend::checkRank(shape.size());
    for (const Json &side : shape) {
        if (!side.is_number_integer() || side.get<double>() < -1 || side.get<double>() > INT32_MAX)
            refuseAnswer("has an impossible shape for '" + printable(port.name) + "'");
        port.dims.push_back(side.get<int64_t>());
    }
    return port;
}

std::vector<Port> readPorts(const Json &metadata, const std::string &side)
{
    const Json &list = member(metadata, side.c_str());
    if (!list.is_array() || list.empty())
        throw Failure(NNPIPE_ERROR_MODEL,
                      "the server's metadata lists no " + side +
                          ". Declare them there: in Triton's config.pbtxt, or in a KServe model's "
                          "get_input_types() and get_output_types().");
    std::vector<Port> ports;
    for (const Json &tensor : list)
        ports.push_back(readPort(tensor));
    return ports;
}

} // namespace

NnpipeShape Port::shape() const
{
    NnpipeShape result = {static_cast<uint32_t>(dims.size())};
    std::ranges::copy(dims, result.dims);
    return result;
}

std::string Port::describe() const
{
    return "'" + printable(name) + "' " + std::string(kDatatypes.at(type)) + " " +
           Json(dims).dump();
}

Metadata readMetadata(const std::string &text)
{
    const Json json = parseObject(text);
    return {readPorts(json, "inputs"), readPorts(json, "outputs")};
}

std::vector<Returned> readReturned(const std::string &text)
{
    const Json json = parseObject(text);
    const Json &list = member(json, "outputs");
    if (!list.is_array())
        refuseAnswer("lists no outputs");
    std::vector<Returned> outputs;
    for (const Json &tensor : list) {
        Port port = readPort(tensor);
        const Json &bytes = member(member(tensor, "parameters"), "binary_data_size");
        /* A tensor with no elements needs no data. */
        if (!bytes.is_number_unsigned() && std::ranges::count(port.dims, 0) == 0)
            refuseAnswer("has no binary data for " + port.describe());
        outputs.push_back(
            {std::move(port), bytes.is_number_unsigned() ? bytes.get<uint64_t>() : 0});
    }
    return outputs;
}

std::string readServerVersion(const std::string &text)
{
    const Json json = parseLeniently(text);
    const std::string name = textIn(json, "name");
    const std::string version = textIn(json, "version");
    return name.empty() || version.empty() ? name : name + " " + version;
}

uint64_t readMaxBatch(const std::string &config)
{
    const Json json = parseLeniently(config);
    const Json &most = member(json, "max_batch_size");
    return most.is_number_unsigned() ? most.get<uint64_t>() : 0;
}

std::string readComplaint(const std::string &text)
{
    return textIn(parseLeniently(text), "error");
}

std::string writeRequest(const Metadata &model, std::span<const NnpipeInput> inputs)
{
    Json request = {{"parameters", {{"binary_data_output", true}}}};
    for (size_t i = 0; i < inputs.size(); i++) {
        const NnpipeShape &shape = inputs[i].shape;
        request["inputs"].push_back(
            {{"name", model.inputs.at(i).name},
             {"datatype", kDatatypes.at(model.inputs[i].type)},
             {"shape", std::vector<int64_t>(shape.dims, shape.dims + shape.rank)},
             {"parameters", {{"binary_data_size", inputs[i].bytes}}}});
    }
    for (const Port &output : model.outputs)
        request["outputs"].push_back(
            {{"name", output.name}, {"parameters", {{"binary_data", true}}}});
    return request.dump();
}

std::string printable(std::string text)
{
    constexpr size_t kLongest = 250;
    if (text.size() > kLongest)
        text.replace(kLongest, std::string::npos, "...");
    std::ranges::replace_if(
        text, [](char c) { return c < ' ' || c > '~'; }, ' ');
    return text;
}

void refuseAnswer(const std::string &flaw)
{
    throw Failure(NNPIPE_ERROR_MODEL,
                  "the server's answer " + flaw +
                      ". Check that it, and any proxy before it, speaks the Open Inference "
                      "Protocol v2 with binary tensor data.");
}

} // namespace nnpipe::kserve
