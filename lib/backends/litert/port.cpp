#include "backends/litert/port.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace nnpipe::backend::litert {

namespace {

/* By NnpipeType. */
constexpr std::array kElementTypes = {ElementType(), kFloat32, kFloat16, kFloat64, kUInt8, kInt8,
                                      kInt16,        kInt32,   kInt64,   kUInt16,  kBool};

} // namespace

NnpipeShape shapeOf(const Layout &layout)
{
    checkRank(layout.rank);
    NnpipeShape shape = {layout.rank};
    std::copy_n(layout.dims, layout.rank, shape.dims);
    return shape;
}

Port::Port(Tensor *tensor) : buffer_(nullptr, api().DestroyTensorBuffer)
{
    const char *name = nullptr;
    check(api().GetTensorName(tensor, &name), "name a tensor");
    name_ = name ? name : "";
    check(api().GetRankedTensorType(tensor, &stated_), "tell the rank of an input or output");
    const auto *known = std::find(kElementTypes.begin(), kElementTypes.end(), stated_.element);
    if (known != kElementTypes.end())
        type_ = static_cast<NnpipeType>(known - kElementTypes.begin());
    /* Converters leave the parameters on some float tensors, where they mean nothing. */
    if (type_ >= NNPIPE_TYPE_UINT8)
        readQuantization(tensor);
}

void Port::readQuantization(Tensor *tensor)
{
    const char *action = "read a tensor's quantisation";
    QuantizationKind kind = {};
    check(api().GetQuantizationTypeId(tensor, &kind), action);
    if (kind == kPerTensor) {
        PerTensor one = {};
        check(api().GetPerTensorQuantization(tensor, &one), action);
        if (one.scale > 0) {
            scales_ = {one.scale};
            zeroPoints_ = {static_cast<int32_t>(one.zeroPoint)};
        }
    } else if (kind == kPerChannel) {
        PerChannel each = {};
        check(api().GetPerChannelQuantization(tensor, &each), action);
        scaleAxis_ = each.axis;
        scales_.assign(each.scales, each.scales + each.count);
        zeroPoints_.assign(each.zeroPoints, each.zeroPoints + each.count);
    }
}

NnpipeTensorInfo Port::info(const Layout &layout) const
{
    const auto count = static_cast<uint32_t>(scales_.size());
    return {name_.c_str(), type_,          shapeOf(layout),   count,
            scaleAxis_,    scales_.data(), zeroPoints_.data()};
}

void Port::allocate(Environment *environment, const Layout &layout, Requirements *requirements)
{
    const TensorType type = {stated_.element, layout};
    Buffer *buffer = nullptr;
    check(
        api().CreateManagedTensorBufferFromRequirements(environment, &type, requirements, &buffer),
        "allocate a buffer for an input or output");
    buffer_.reset(buffer);
    bytes_ = bytesOf(type_, shapeOf(layout));
}

bool Port::grow(Environment *environment, const Layout &layout)
{
    const size_t bytes = bytesOf(type_, shapeOf(layout));
    if (bytes <= bytes_)
        return false;
    const TensorType type = {stated_.element, layout};
    Buffer *buffer = nullptr;
    check(api().CreateManagedTensorBuffer(environment, kHostMemory, &type, bytes, &buffer),
          "allocate a larger buffer for an output");
    buffer_.reset(buffer);
    bytes_ = bytes;
    return true;
}

/* Whatever the device's own layout, a locked buffer is packed. */
void *Port::lock(LockMode mode, size_t bytes)
{
    if (bytes > bytes_)
        throw Failure(NNPIPE_ERROR_MODEL, "LiteRT's buffer for '" + name_ +
                                              "' is too small for it. Set backend to tflite.");
    void *memory = nullptr;
    check(api().LockTensorBuffer(buffer(), &memory, mode),
          "reach the buffer of an input or output");
    return memory;
}

bool Port::canBeLocked()
{
    void *memory = nullptr;
    return api().LockTensorBuffer(buffer(), &memory, kWrite) == kOk &&
           api().UnlockTensorBuffer(buffer()) == kOk;
}

void Port::write(const void *data, size_t bytes)
{
    std::memcpy(lock(kWrite, bytes), data, bytes);
    check(api().UnlockTensorBuffer(buffer()), "hand an input to the device");
}

void Port::read(void *data, size_t bytes)
{
    std::memcpy(data, lock(kRead, bytes), bytes);
    check(api().UnlockTensorBuffer(buffer()), "release an output");
}

} // namespace nnpipe::backend::litert
