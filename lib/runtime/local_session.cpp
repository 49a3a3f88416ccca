#include "runtime/local_session.h"

#include <algorithm>

#include <glib.h>
#include <sched.h>

#include "core/error.h"

namespace nnpipe {

namespace {

static_assert(static_cast<int>(DataType::Bool) == NNPIPE_TYPE_BOOL &&
              static_cast<int>(DataType::UInt8) == NNPIPE_TYPE_UINT8);

constexpr size_t kLargestOutput = size_t{1} << 31;

uint32_t usableCores()
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof(cores), &cores) != 0)
        return g_get_num_processors();
    return CPU_COUNT(&cores);
}

Shape shapeOf(const NnpipeShape &shape)
{
    return {shape.dims, shape.dims + std::min<uint32_t>(shape.rank, NNPIPE_MAX_RANK)};
}

bool isAllocatable(const TensorInfo &info)
{
    size_t bytes = sizeOf(info.type);
    for (const int64_t dimension : info.shape) {
        if (dimension < 0 || __builtin_mul_overflow(bytes, dimension, &bytes))
            return false;
    }
    return bytes <= kLargestOutput;
}

} // namespace

struct LocalSession::Request {
    LocalSession &session;
    Tensors outputs;
};

LocalSession::LocalSession(const std::string &name, const NnpipeBackend &backend, Path file,
                           const InferenceSettings &settings)
    : backend_(backend), file_(std::move(file)), settings_(settings),
      handle_(nullptr, backend.close)
{
    std::vector<NnpipeOption> options;
    for (const auto &[key, value] : *settings.options)
        options.push_back({key.c_str(), value.c_str()});
    const NnpipeOpenParams params = {sizeof(NnpipeOpenParams),
                                     file_.c_str(),
                                     settings.delegate ? settings.delegate->c_str() : nullptr,
                                     options.data(),
                                     options.size(),
                                     static_cast<uint32_t>(settings.threads.valueOr(0)),
                                     usableCores(),
                                     nullptr,
                                     0,
                                     nullptr,
                                     0,
                                     [](void *, const char *) {},
                                     [](void *, const char *) -> const char * { return nullptr; }};

    void *handle = nullptr;
    NnpipeSessionInfo opened = {sizeof(NnpipeSessionInfo), "unknown", "none"};
    NnpipeError error = {};
    check(backend_.open(&params, &handle, &opened, &error), error);
    handle_.reset(handle);

    info_ = {name, opened.runtime_version, opened.delegate, opened.threads};
    for (size_t i = 0; i < opened.input_count; i++)
        info_.inputs.push_back(infoOf(opened.inputs[i]));
    for (size_t i = 0; i < opened.output_count; i++)
        info_.outputs.push_back(infoOf(opened.outputs[i]));
    outputPools_.resize(opened.output_count);
}

std::shared_ptr<Storage> LocalSession::allocateInput(size_t bytes)
{
    return inputPool_.acquire(bytes);
}

Tensors LocalSession::run(const Tensors &inputs)
{
    std::vector<NnpipeInput> views;
    for (const Tensor &input : inputs) {
        NnpipeInput &view = views.emplace_back();
        view.shape.rank = std::min<size_t>(input.info.shape.size(), NNPIPE_MAX_RANK);
        std::copy_n(input.info.shape.begin(), view.shape.rank, view.shape.dims);
        view.data = input.storage->data();
        view.bytes = input.info.bytes();
    }

    Request request{*this, Tensors(info_.outputs.size())};
    const NnpipeRun call = {sizeof(NnpipeRun), views.data(), views.size(), allocateOutput,
                            &request};
    NnpipeError error = {};
    {
        const std::lock_guard lock(mutex_);
        check(backend_.run(handle_.get(), &call, &error), error);
    }

    for (size_t i = 0; i < request.outputs.size(); i++) {
        if (!request.outputs[i].storage)
            throw Error(Fault::Runtime,
                        "{}: the backend '{}' gave nothing for the output {}. Report this to its "
                        "makers.",
                        file_.string(), info_.backend, info_.outputs[i].describe());
    }
    return std::move(request.outputs);
}

uint64_t LocalSession::allocations() const
{
    uint64_t count = inputPool_.allocations();
    for (const StoragePool &pool : outputPools_)
        count += pool.allocations();
    return count;
}

void *LocalSession::allocateOutput(void *host, size_t index, const NnpipeShape *shape) noexcept
{
    Request &request = *static_cast<Request *>(host);
    try {
        TensorInfo info = request.session.info_.outputs.at(index);
        info.shape = shapeOf(*shape);
        if (!isAllocatable(info))
            return nullptr;
        auto storage = request.session.outputPools_[index].acquire(info.bytes());
        request.outputs[index] = {std::move(info), std::move(storage)};
        return request.outputs[index].storage->data();
    } catch (const std::exception &) {
        return nullptr;
    }
}

void LocalSession::check(NnpipeStatus status, NnpipeError &error) const
{
    if (status == NNPIPE_OK)
        return;
    error.text[sizeof(error.text) - 1] = '\0';
    const char *text = error.text;
    if (status == NNPIPE_ERROR_DELEGATE && settings_.delegate)
        throw Error(Fault::Settings, "{}: {}", settings_.delegate.origin(), text);
    if (status == NNPIPE_ERROR_OPTIONS && settings_.options)
        throw Error(Fault::Settings, "{}: {}", settings_.options.origin(), text);
    throw Error(status == NNPIPE_ERROR_RUNTIME ? Fault::Runtime : Fault::Model, "{}: {}",
                file_.string(), text);
}

TensorInfo LocalSession::infoOf(const NnpipeTensorInfo &tensor) const
{
    TensorInfo info{tensor.name ? tensor.name : "", DataType::Unsupported, shapeOf(tensor.shape)};
    if (tensor.type <= NNPIPE_TYPE_BOOL)
        info.type = static_cast<DataType>(tensor.type);
    if (info.type == DataType::Unsupported)
        throw Error(Fault::Model,
                    "{}: the tensor '{}' has an unsupported type. Export the model with inputs "
                    "and outputs that are floats or integers.",
                    file_.string(), info.name);

    std::vector<Quantization> each;
    for (uint32_t i = 0; i < tensor.scale_count; i++)
        each.push_back({tensor.scales[i], tensor.zero_points[i]});
    info.quantize(tensor.scale_axis, std::move(each));
    return info;
}

} // namespace nnpipe
