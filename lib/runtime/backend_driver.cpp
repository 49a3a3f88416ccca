#include "runtime/backend_driver.h"

#include <algorithm>
#include <span>

#include "base/resources.h"
#include "runtime/backend_loader.h"
#include "runtime/table_arrays.h"
#include "runtime/tensor_layout.h"

namespace nnpipe {

namespace {

using Cause = BackendError::Cause;

static_assert(static_cast<int>(DataType::Bool) == NNPIPE_TYPE_BOOL &&
              static_cast<int>(DataType::UInt8) == NNPIPE_TYPE_UINT8);

constexpr size_t kMostPorts = 1024;
constexpr size_t kMostBlocks = 64;

std::string textOr(const char *text, const char *fallback)
{
    return text ? text : fallback;
}

} // namespace

struct BackendDriver::Call {
    const BackendDriver &driver;
    const Allocate &allocate;
    const std::stop_token &stop;
    std::vector<std::optional<Shape>> shapes;
    /* What went wrong in a call from the backend, through which nothing can be thrown. */
    std::exception_ptr failure;
    /* The inputs that have been copied into the backend's layout. */
    std::vector<std::shared_ptr<TensorMemory>> staged;

    static void *allocateOutput(void *host, size_t index, const NnpipeShape *shape) noexcept
    {
        Call &call = *static_cast<Call *>(host);
        try {
            return call.driver.allocateOutput(call, index, shape);
        } catch (...) {
            call.failure = std::current_exception();
            return nullptr;
        }
    }

    static int copyOutput(void *host, size_t index, const NnpipeShape *shape,
                          const NnpipeLayout *layout, const void *data) noexcept
    {
        const Call &call = *static_cast<Call *>(host);
        auto *packed = static_cast<uint8_t *>(allocateOutput(host, index, shape));
        if (!packed)
            return 0;
        if (const Shape dims(shape->dims, shape->dims + shape->rank);
            std::ranges::count(dims, 0) == 0)
            copyFromLayout(layout ? *layout : NnpipeLayout(), dims,
                           sizeOf(call.driver.info_.outputs[index].type),
                           static_cast<const uint8_t *>(data), packed);
        return 1;
    }

    static int isCalledOff(void *host) noexcept
    {
        return static_cast<Call *>(host)->stop.stop_requested();
    }
};

BackendDriver::BackendDriver(SessionRequest request, Isolation isolation)
    : request_(std::move(request)), backend_(loadBackend(request_.module, request_.file)),
      handle_(nullptr, backend_.close)
{
    try {
        open(isolation);
    } catch (const BackendError &) {
        if (cache_)
            cache_->discard();
        throw;
    }
}

void BackendDriver::open(Isolation isolation)
{
    const auto warn = [](void *host, const char *text) noexcept {
        try {
            static_cast<BackendDriver *>(host)->info_.warnings.push_back(textOr(text, ""));
        } catch (const std::bad_alloc &) {
            return;
        }
    };
    const auto cacheDirectory = [](void *host, const char *version) noexcept -> const char * {
        auto &self = *static_cast<BackendDriver *>(host);
        if (!self.cache_)
            self.cache_ =
                CompiledCache::open(self.request_, version ? version : "", self.info_.warnings);
        return self.cache_ ? self.cache_->directory().c_str() : nullptr;
    };

    std::vector<NnpipeOption> options;
    for (const auto &[key, value] : request_.options)
        options.push_back({key.c_str(), value.c_str()});
    const TablePorts inputs(request_.knownInputs, backend_.tensor_info_size);
    const TablePorts outputs(request_.knownOutputs, backend_.tensor_info_size);
    const NnpipeOpenParams params = {
        .size = sizeof(NnpipeOpenParams),
        .model_path = request_.file.c_str(),
        .delegate = request_.delegate.empty() ? nullptr : request_.delegate.c_str(),
        .options = options.data(),
        .option_count = options.size(),
        .threads = request_.threads,
        .cores = usableCores(),
        .isolated = isolation == Isolation::Process,
        .known_inputs = inputs.data(),
        .known_input_count = inputs.size(),
        .known_outputs = outputs.data(),
        .known_output_count = outputs.size(),
        .warn = warn,
        .cache_directory = cacheDirectory,
        .host = this,
        .credentials = request_.credentials.empty() ? nullptr : request_.credentials.c_str(),
        .timeout = request_.timeout,
    };

    void *handle = nullptr;
    NnpipeSessionInfo opened = {.size = sizeof(NnpipeSessionInfo),
                                .runtime_version = "unknown",
                                .delegate = "none",
                                .device = "unknown",
                                .nodes = -1,
                                .offloaded_nodes = -1,
                                .subgraphs = -1,
                                .max_in_flight = 1};
    NnpipeError error = {};
    check(backend_.open(&params, &handle, &opened, &error), error);
    handle_.reset(handle);
    readInfo(opened);
}

void BackendDriver::readInfo(const NnpipeSessionInfo &opened)
{
    info_.backend = request_.backend;
    info_.runtimeVersion = textOr(opened.runtime_version, "unknown");
    info_.delegate = textOr(opened.delegate, "none");
    info_.device = textOr(opened.device, "unknown");
    info_.threads = opened.threads;
    info_.maxBatch = opened.max_batch;
    info_.offload = {std::max(opened.nodes, -1), std::max(opened.offloaded_nodes, -1),
                     std::max(opened.subgraphs, -1)};
    if (info_.offload.offloadedNodes > info_.offload.nodes)
        info_.offload.nodes = -1;
    if (info_.delegate == "none" && info_.device == "CPU")
        info_.offload.offloadedNodes = info_.offload.subgraphs = 0;
    info_.cache = !cache_ ? "none" : cache_->wasHit() ? "hit" : "miss";
    info_.maxInFlight = std::clamp(opened.max_in_flight, 1U, SessionInfo::kMostInFlight);
    for (const NnpipeTensorInfo &port : listOf(opened.inputs, opened.input_count)) {
        info_.inputs.push_back(readPort(port));
        info_.takesPixels |= (port.flags & NNPIPE_INPUT_IS_PIXELS) != 0;
        readLayout(port);
    }
    for (const NnpipeTensorInfo &port : listOf(opened.outputs, opened.output_count)) {
        info_.outputs.push_back(readPort(port));
        info_.givesDetections =
            opened.output_count == 1 && port.flags & NNPIPE_OUTPUT_IS_DETECTIONS;
    }
    if (opened.input_blocks)
        blocks_.assign(opened.input_blocks,
                       opened.input_blocks + std::min(opened.input_block_count, kMostBlocks));
    std::erase_if(blocks_, [](const NnpipeMemory *block) { return !block || block->fd < 0; });
}

std::vector<NnpipeTensorInfo> BackendDriver::listOf(const NnpipeTensorInfo *ports,
                                                    size_t count) const
{
    if (count > kMostPorts || (count > 0 && !ports))
        blame(fmt::format("reports {} inputs or outputs, but {}", count,
                          ports ? fmt::format("at most {} are possible", kMostPorts)
                                : "does not list them"));
    std::vector<NnpipeTensorInfo> list(count);
    for (size_t i = 0; i < count; i++)
        list[i] = elementOf(ports, i, backend_.tensor_info_size);
    return list;
}

TensorInfo BackendDriver::readPort(const NnpipeTensorInfo &port) const
{
    TensorInfo info = {textOr(port.name, "")};
    if (port.type == NNPIPE_TYPE_UNSUPPORTED || port.type > NNPIPE_TYPE_BOOL)
        throw BackendError(Cause::Model, request_.file,
                           fmt::format("the tensor '{}' has an unsupported type. Export the "
                                       "model with inputs and outputs that are floats or "
                                       "integers.",
                                       info.name));
    if (port.shape.rank > NNPIPE_MAX_RANK)
        blame(fmt::format("reports {} dimensions for '{}'", port.shape.rank, info.name));
    info.type = static_cast<DataType>(port.type);
    info.shape.assign(port.shape.dims, port.shape.dims + port.shape.rank);

    Shape least = info.shape;
    std::erase_if(least, [](int64_t dimension) { return dimension < 0; });
    if (!plausibleBytes(info.type, least))
        throw BackendError(Cause::Model, request_.file,
                           fmt::format("the backend '{}' reports the tensor {}, which is larger "
                                       "than 2 GiB. Use a smaller model.",
                                       request_.backend, info.describe()));
    std::vector<Quantization> each;
    for (uint32_t i = 0; port.scales && i < port.scale_count; i++)
        each.push_back({port.scales[i], port.zero_points ? port.zero_points[i] : 0});
    info.quantize(port.scale_axis, std::move(each));
    return info;
}

/* For the input that has just been read. */
void BackendDriver::readLayout(const NnpipeTensorInfo &port)
{
    constexpr size_t kLongestStride = size_t{1} << 30;
    const TensorInfo &input = info_.inputs.back();
    const size_t longest = std::ranges::max(port.layout.strides);
    if (longest > kLongestStride || (longest > 0 && !plausibleBytes(input.type, input.shape)))
        blame("reports impossible strides for the input " + input.describe());
    const bool packed = longest == 0 || isPacked(port.layout, input.shape, sizeOf(input.type));
    layouts_.push_back(packed ? std::nullopt : std::optional(port.layout));
}

std::vector<BackendDriver::LentBlock> BackendDriver::lendBlocks(size_t runs)
{
    const std::lock_guard lock(mutex_);
    const size_t share = (blocks_.size() + info_.maxInFlight - 1) / info_.maxInFlight * runs;
    std::vector<LentBlock> blocks;
    for (; blocks.size() < share && lent_ < blocks_.size(); lent_++)
        blocks.push_back({lent_, blocks_[lent_]->fd, blocks_[lent_]->bytes});
    return blocks;
}

NnpipeInput BackendDriver::viewOf(const Input &input, size_t index, Call &call)
{
    const DataType type = info_.inputs.at(index).type;
    const NnpipeMemory *block = input.block ? blocks_.at(*input.block) : nullptr;
    const void *data = block ? block->data : input.data;
    const std::optional<NnpipeLayout> &layout = layouts_[index];
    if (!layout)
        return {toTable(input.shape), data, plausibleBytes(type, input.shape).value_or(0), block};

    const size_t bytes = bytesInLayout(*layout, input.shape, sizeOf(type));
    TensorMemory &copy = *call.staged.emplace_back(stagingPool_.acquire(bytes));
    std::memset(copy.data(), 0, bytes);
    copyToLayout(*layout, input.shape, sizeOf(type), static_cast<const uint8_t *>(data),
                 copy.data());
    return {toTable(input.shape), copy.data(), bytes};
}

NnpipeStatus BackendDriver::runInTurn(const NnpipeRun &run, NnpipeError &error)
{
    std::unique_lock lock(mutex_);
    runEnded_.wait(lock, [&] { return running_ < info_.maxInFlight; });
    running_++;
    lock.unlock();
    const NnpipeStatus status = backend_.run(handle_.get(), &run, &error);
    lock.lock();
    running_--;
    runEnded_.notify_one();
    return status;
}

std::vector<Shape> BackendDriver::run(const std::vector<Input> &inputs, const Allocate &allocate,
                                      Thresholds thresholds, const std::stop_token &stop)
{
    Call call{*this, allocate, stop, {info_.outputs.size(), std::nullopt}};
    TableArray<NnpipeInput> views(backend_.input_size);
    for (size_t i = 0; i < inputs.size(); i++)
        views.add(viewOf(inputs[i], i, call));

    const NnpipeRun run = {.size = sizeof(NnpipeRun),
                           .inputs = views.data(),
                           .input_count = views.size(),
                           .allocate_output = Call::allocateOutput,
                           .host = &call,
                           .is_called_off = Call::isCalledOff,
                           .copy_output = Call::copyOutput,
                           .score_threshold = thresholds.score,
                           .iou_threshold = thresholds.iou};
    NnpipeError error = {};
    const NnpipeStatus status = runInTurn(run, error);
    if (call.failure)
        std::rethrow_exception(call.failure);
    check(status, error);

    std::vector<Shape> shapes;
    for (std::optional<Shape> &shape : call.shapes) {
        if (!shape)
            blame("gave nothing for the output " + info_.outputs[shapes.size()].describe());
        shapes.push_back(std::move(*shape));
    }
    const std::lock_guard lock(mutex_);
    checkShapes(inputs, shapes);
    if (cache_)
        cache_->publish();
    return shapes;
}

void *BackendDriver::allocateOutput(Call &call, size_t index, const NnpipeShape *shape) const
{
    if (index >= info_.outputs.size() || !shape || shape->rank > NNPIPE_MAX_RANK)
        blame(fmt::format("gave an output {} that the model cannot have", index));
    const TensorInfo &port = info_.outputs[index];
    const Shape dims(shape->dims, shape->dims + shape->rank);
    const std::optional<size_t> bytes = plausibleBytes(port.type, dims);
    if (!bytes)
        blame(fmt::format("gave the impossible size {} for the output {}", describe(dims),
                          port.describe()));
    call.shapes[index] = dims;
    return call.allocate(index, *bytes);
}

/* Files may declare a wrong shape, so a dimension counts once a run has confirmed it. */
void BackendDriver::checkShapes(const std::vector<Input> &inputs, const std::vector<Shape> &shapes)
{
    if (promised_.empty() || !std::ranges::equal(inputs, lastInputs_, {}, &Input::shape)) {
        lastInputs_.clear();
        for (const Input &input : inputs)
            lastInputs_.push_back(input.shape);
        promised_.clear();
        for (size_t i = 0; i < shapes.size(); i++) {
            Shape &promise = promised_.emplace_back(info_.outputs[i].shape);
            if (promise.size() != shapes[i].size())
                promise.clear();
            for (size_t axis = 0; axis < promise.size(); axis++)
                promise[axis] = promise[axis] == shapes[i][axis] ? promise[axis] : -1;
        }
    }
    const auto kept = [](int64_t promise, int64_t size) { return promise < 0 || promise == size; };
    for (size_t i = 0; i < shapes.size(); i++) {
        if (!promised_[i].empty() && !std::ranges::equal(promised_[i], shapes[i], kept))
            blame(fmt::format("gave the wrong size {} for the output {}", describe(shapes[i]),
                              info_.outputs[i].describe()));
    }
}

void BackendDriver::check(NnpipeStatus status, NnpipeError &error) const
{
    if (status == NNPIPE_OK)
        return;
    error.text[sizeof(error.text) - 1] = '\0';
    if (!error.text[0])
        blame("failed without giving a reason");
    throw BackendError(status == NNPIPE_ERROR_RUNTIME       ? Cause::Runtime
                       : status == NNPIPE_ERROR_DELEGATE    ? Cause::Delegate
                       : status == NNPIPE_ERROR_OPTIONS     ? Cause::Option
                       : status == NNPIPE_ERROR_UNAVAILABLE ? Cause::Unavailable
                                                            : Cause::Model,
                       request_.file, error.text);
}

void BackendDriver::blame(const std::string &deed) const
{
    throw BackendError(Cause::Contract, request_.file,
                       fmt::format("the backend '{}' {}. Report this to its makers, or set "
                                   "backend to another.",
                                   request_.backend, deed));
}

} // namespace nnpipe
