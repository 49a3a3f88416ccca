#include "backends/nbg/port.h"

#include <algorithm>
#include <cmath>

#include "backends/common/adapter.h"

namespace nnpipe::backend::vx {

namespace {

Port portOf(const NnpipeTensorInfo &spec)
{
    Port port = {spec.name ? spec.name : "", spec.type, spec.shape};
    if (spec.scale_count == 0)
        return port;
    port.scale = spec.scales[0];
    port.zeroPoint = spec.zero_points ? spec.zero_points[0] : 0;
    /* The converter gives fixed point only to signed types. */
    int exponent = 0;
    const bool fixedPoint = (spec.type == NNPIPE_TYPE_INT8 || spec.type == NNPIPE_TYPE_INT16) &&
                            port.zeroPoint == 0 && std::frexp(port.scale, &exponent) == 0.5F;
    port.quantization = fixedPoint ? kFixedPoint : kAffine;
    return port;
}

/* Converters add and drop dimensions of 1 freely. */
std::vector<int64_t> squeezed(const NnpipeShape &shape)
{
    std::vector<int64_t> dims(shape.dims, shape.dims + shape.rank);
    std::erase(dims, 1);
    return dims;
}

bool agree(const NnpipeTensorInfo &spec, const Port &port)
{
    if (spec.type != port.type || squeezed(spec.shape) != squeezed(port.shape))
        return false;
    /* Specs are often copied from listings that print six decimals. */
    const Port stated = portOf(spec);
    return spec.scale_count == 0 ||
           (spec.scale_count == 1 && stated.zeroPoint == port.zeroPoint &&
            std::abs(stated.scale - port.scale) <= 1e-6F + 1e-3F * port.scale);
}

} // namespace

NnpipeTensorInfo Port::info() const
{
    return {name.c_str(), type, shape, quantization == kPlain ? 0U : 1U, 0, &scale, &zeroPoint};
}

std::string Port::describe() const
{
    constexpr const char *kTypes[] = {"unknown", "float32", "float16", "float64", "uint8", "int8",
                                      "int16",   "int32",   "int64",   "uint16",  "bool"};
    std::string text = kTypes[type];
    for (uint32_t i = 0; i < shape.rank; i++)
        text += (i ? "x" : " ") + std::to_string(shape.dims[i]);
    if (quantization == kPlain)
        return text;
    char numbers[64];
    std::snprintf(numbers, sizeof(numbers), " with scale %g and zero point %d", scale, zeroPoint);
    return text + numbers;
}

std::vector<Port> portsFromSpecs(std::span<const NnpipeTensorInfo> specs, const std::string &side)
{
    const auto refuse = [&](const Port &port) {
        throw Failure(NNPIPE_ERROR_MODEL,
                      "'" + side + "-tensors' gives " + port.describe() +
                          ", but a compiled graph's tensors have 1 to 6 fixed dimensions and at "
                          "most one scale. Give the specs that it was converted with.");
    };
    std::vector<Port> ports;
    for (const NnpipeTensorInfo &spec : specs) {
        Port port = portOf(spec);
        const int64_t *dims = port.shape.dims;
        if (spec.scale_count > 1 || port.shape.rank < 1 || port.shape.rank > 6 ||
            std::any_of(dims, dims + port.shape.rank,
                        [](int64_t size) { return size < 1 || size > INT32_MAX; }))
            refuse(port);
        if (port.name.empty())
            port.name = side + std::to_string(ports.size());
        ports.push_back(std::move(port));
    }
    return ports;
}

void checkSpecs(std::span<const NnpipeTensorInfo> specs, const std::vector<Port> &ports,
                const std::string &side)
{
    const auto refuse = [&](const std::string &stated, const std::string &found) {
        throw Failure(NNPIPE_ERROR_MODEL, "'" + side + "-tensors' gives " + stated +
                                              ", but the file has " + found +
                                              ". Correct that key, or remove it: this file "
                                              "describes its own tensors.");
    };
    /* A description may leave out the inputs that are not the picture. */
    const bool partial = side == "input" && specs.size() < ports.size();
    if (!specs.empty() && !partial && specs.size() != ports.size())
        refuse(std::to_string(specs.size()) + " tensors", std::to_string(ports.size()));

    for (size_t i = 0; i < specs.size(); i++) {
        const auto fits = [&](const Port &port) { return agree(specs[i], port); };
        if (partial ? std::none_of(ports.begin(), ports.end(), fits) : !fits(ports[i]))
            refuse(portOf(specs[i]).describe() + " for " + side + " " + std::to_string(i),
                   ports[i].describe());
    }
}

} // namespace nnpipe::backend::vx
