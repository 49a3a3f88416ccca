/* Runs VeriSilicon's precompiled graphs (.nb), as one imported node in an OpenVX graph. */

#include <array>
#include <cmath>
#include <cstring>
#include <mutex>
#include <optional>

#include "backends/common/adapter.h"
#include "backends/nbg/graph_file.h"

namespace nnpipe::backend::vx {

namespace {

constexpr const char *kDelegate = "npu";

/* By NnpipeType. */
constexpr std::array kElementTypes = {ElementType(), kFloat32, kFloat16,     kFloat64,
                                      kUInt8,        kInt8,    kInt16,       kInt32,
                                      kInt64,        kUInt16,  ElementType()};

/* All sessions of a process share the driver's one context, which crashes if calls overlap. */
std::recursive_mutex driverMutex;

struct Release {
    Status (*function)(Object **);

    void operator()(Object *object) const
    {
        const std::lock_guard lock(driverMutex);
        function(&object);
    }
};
using Reference = std::unique_ptr<Object, Release>;

/* Null on failure, for which OpenVX may also give an error object that the context owns. */
template <typename Function, typename... Args>
Reference create(Status (*release)(Object **), Function function, Args... args)
{
    Object *object = function(args...);
    return {object && api().GetStatus(object) == kSuccess ? object : nullptr, {release}};
}

std::string hex(uint32_t number)
{
    char text[16];
    std::snprintf(text, sizeof(text), "0x%x", number);
    return text;
}

Reference openContext()
{
    Reference context = create(api().ReleaseContext, api().CreateContext);
    if (!context)
        throw Failure(NNPIPE_ERROR_DELEGATE,
                      "VeriSilicon's driver " + api().version +
                          " cannot open the NPU. Load the kernel module galcore of the same "
                          "release, and check that this user may open /dev/galcore.");
    return context;
}

std::optional<uint32_t> hardwareTarget(Object *context)
{
    /* The driver accepts only the size that the struct had when it was built. */
    for (const size_t bytes : {sizeof(HardwareCaps) - sizeof(uint32_t), sizeof(HardwareCaps)}) {
        HardwareCaps caps = {};
        if (api().QueryHardwareCaps && api().QueryHardwareCaps(context, &caps, bytes) == kSuccess &&
            caps.customerId != 0)
            return caps.customerId;
    }
    return std::nullopt;
}

std::string deviceName(std::optional<uint32_t> target)
{
    return target ? "NPU " + hex(*target) : "NPU";
}

/* Gives the value of check_target. */
bool readSettings(const NnpipeOpenParams &params)
{
    const std::string delegate = params.delegate ? params.delegate : "none";
    if (delegate != "none" && delegate != kDelegate)
        throw Failure(NNPIPE_ERROR_DELEGATE, "the nbg backend has no delegate '" + delegate +
                                                 "': a compiled graph runs only on its NPU. Set "
                                                 "delegate to npu, or leave it out.");
    for (const NnpipeOption &option : std::span(params.options, params.option_count)) {
        const std::string_view key = option.key;
        const std::string_view value = option.value;
        if (key != "check_target" || (value != "true" && value != "false"))
            throw Failure(NNPIPE_ERROR_OPTIONS,
                          std::string("the nbg backend has no option '") + option.key + "=" +
                              option.value + "'. Its only one is check_target, true or false.");
    }
    const char *check = findOption(params, "check_target");
    return !check || std::strcmp(check, "true") == 0;
}

GraphFile readModel(const NnpipeOpenParams &params)
{
    GraphFile file = GraphFile::read(params.model_path);
    const std::span inputs(params.known_inputs, params.known_input_count);
    const std::span outputs(params.known_outputs, params.known_output_count);
    if (!file.inputs.empty()) {
        checkSpecs(inputs, file.inputs, "input");
        checkSpecs(outputs, file.outputs, "output");
        return file;
    }
    if (inputs.empty() || outputs.empty())
        throw Failure(NNPIPE_ERROR_MODEL,
                      "the tensors of a compiled graph in format " + file.format +
                          " cannot be read from the file. Give 'input-tensors' and "
                          "'output-tensors' as they were in the conversion.");
    file.inputs = portsFromSpecs(inputs, "input");
    file.outputs = portsFromSpecs(outputs, "output");
    return file;
}

/* The driver's tensor for a port. */
class Tensor
{
public:
    Tensor(Object *context, const Port &port);

    Object *get() const { return tensor_.get(); }

    Status copy(void *memory, Enum direction) const
    {
        constexpr std::array<size_t, NNPIPE_MAX_RANK> kStart = {};
        return api().CopyTensorPatch(get(), rank_, kStart.data(), sizes_.data(), strides_.data(),
                                     memory, direction, kHostMemory);
    }

private:
    Reference tensor_;
    size_t rank_;
    /* Innermost first, as the driver counts. Strides are in bytes. */
    std::array<size_t, NNPIPE_MAX_RANK> sizes_ = {};
    std::array<size_t, NNPIPE_MAX_RANK> strides_ = {};
};

Tensor::Tensor(Object *context, const Port &port) : rank_(port.shape.rank)
{
    std::array<uint32_t, NNPIPE_MAX_RANK> sizes = {};
    size_t stride = bytesOf(port.type, {});
    for (size_t i = 0; i < rank_; i++) {
        sizes[i] = static_cast<uint32_t>(port.shape.dims[rank_ - 1 - i]);
        sizes_[i] = sizes[i];
        strides_[i] = stride;
        stride *= sizes[i];
    }

    TensorParams params = {port.shape.rank,
                           sizes.data(),
                           kElementTypes.at(port.type),
                           port.quantization,
                           {.room = {}}};
    if (port.quantization == kFixedPoint)
        params.fractionBits = static_cast<int8_t>(-std::ilogb(port.scale));
    if (port.quantization == kAffine)
        params.affine = {port.scale, port.zeroPoint};

    /* The struct has had these sizes, and a driver may insist on its own. */
    for (size_t bytes = sizeof(params) - 16; bytes <= sizeof(params) && !tensor_; bytes += 8)
        tensor_ = create(api().ReleaseTensor, api().CreateTensor2, context, &params, bytes);
}

class Session
{
public:
    explicit Session(const NnpipeOpenParams &params);

    static void probe(const NnpipeProbe &probe);
    void describe(NnpipeSessionInfo &info) const;
    void run(const NnpipeRun &run);

private:
    void checkTarget(std::optional<uint32_t> found) const;
    void buildGraph(const char *path);
    void addPorts(const std::vector<Port> &ports, std::vector<NnpipeTensorInfo> &infos);
    [[noreturn]] void failSetUp(const std::string &step) const;

    GraphFile file_;
    std::string device_;
    std::vector<NnpipeTensorInfo> inputs_;
    std::vector<NnpipeTensorInfo> outputs_;
    /* Released from the last to the first, which is the order in VeriSilicon's sample. */
    Reference context_;
    Reference graph_;
    Reference kernel_;
    Reference node_;
    /* The inputs, and then the outputs. */
    std::vector<Tensor> tensors_;
};

Session::Session(const NnpipeOpenParams &params)
{
    const bool strict = readSettings(params);
    file_ = readModel(params);
    const std::lock_guard lock(driverMutex);
    context_ = openContext();
    const std::optional<uint32_t> target = hardwareTarget(context_.get());
    device_ = deviceName(target);
    if (strict)
        checkTarget(target);
    buildGraph(params.model_path);
}

/* Some drivers set up another NPU's graph without a word, and then crash in it. */
void Session::checkTarget(std::optional<uint32_t> found) const
{
    if (found && *found != file_.target)
        throw Failure(NNPIPE_ERROR_MODEL,
                      "the graph is compiled for the NPU " + hex(file_.target) +
                          ", but this one is " + hex(*found) +
                          ". Convert the model again for this NPU or, if the two are compatible, "
                          "set the option check_target=false.");
}

void Session::buildGraph(const char *path)
{
    Object *context = context_.get();
    graph_ = create(api().ReleaseGraph, api().CreateGraph, context);
    if (!graph_)
        failSetUp("make a graph");
    kernel_ = create(api().ReleaseKernel, api().ImportKernelFromURL, context, kFromFile, path);
    if (!kernel_)
        failSetUp("import the file");
    node_ = create(api().ReleaseNode, api().CreateGenericNode, graph_.get(), kernel_.get());
    if (!node_)
        failSetUp("make a node of the file");

    uint32_t count = 0;
    const size_t stated = file_.inputs.size() + file_.outputs.size();
    if (api().QueryNode(node_.get(), kNodeParameters, &count, sizeof(count)) == kSuccess &&
        count != stated)
        failSetUp("give " + std::to_string(stated) + " tensors to a graph that takes " +
                  std::to_string(count));
    addPorts(file_.inputs, inputs_);
    addPorts(file_.outputs, outputs_);

    if (const Status status = api().VerifyGraph(graph_.get()))
        failSetUp("verify the graph (status " + std::to_string(status) + ")");
}

void Session::addPorts(const std::vector<Port> &ports, std::vector<NnpipeTensorInfo> &infos)
{
    for (const Port &port : ports) {
        const auto index = static_cast<uint32_t>(tensors_.size());
        Object *tensor = tensors_.emplace_back(context_.get(), port).get();
        if (!tensor || api().SetParameterByIndex(node_.get(), index, tensor) != kSuccess)
            failSetUp("attach a tensor of " + port.describe());
        infos.push_back(port.info());
    }
}

/* The driver gives no reason. */
void Session::failSetUp(const std::string &step) const
{
    throw Failure(NNPIPE_ERROR_MODEL,
                  "VeriSilicon's driver cannot " + step +
                      ". The usual causes are: tensor specs that differ from those of the "
                      "conversion; a file for another NPU model (it is for " +
                      hex(file_.target) + ", and the device is " + device_ +
                      "); a file from another SDK version (it has format " + file_.format +
                      ", and the driver is " + api().version +
                      "). Convert the model again with this board's SDK and target.");
}

void Session::probe(const NnpipeProbe &probe)
{
    probe.report_runtime(probe.host, api().version.c_str());
    try {
        const std::lock_guard lock(driverMutex);
        const std::string device = deviceName(hardwareTarget(openContext().get()));
        probe.report_delegate(probe.host, kDelegate, 1, device.c_str());
    } catch (const Failure &failure) {
        probe.report_delegate(probe.host, kDelegate, 0, failure.what());
    }
}

void Session::describe(NnpipeSessionInfo &info) const
{
    info.runtime_version = api().version.c_str();
    info.delegate = kDelegate;
    info.device = device_.c_str();
    info.threads = 1;
    info.inputs = inputs_.data();
    info.input_count = inputs_.size();
    info.outputs = outputs_.data();
    info.output_count = outputs_.size();
    if (file_.layers > 0)
        info.nodes = file_.layers;
    if (file_.layers > 0 && !file_.hasSoftwareLayers) {
        info.offloaded_nodes = file_.layers;
        info.subgraphs = 1;
    }
}

/* Tensors that wrap the host's memory would keep its address, so both ends are copied. */
void Session::run(const NnpipeRun &run)
{
    const auto check = [](Status status, const char *step) {
        if (status != kSuccess)
            throw Failure(NNPIPE_ERROR_MODEL, std::string("VeriSilicon's driver cannot ") + step +
                                                  " (status " + std::to_string(status) +
                                                  "). Look for galcore in the kernel's log.");
    };
    const std::lock_guard lock(driverMutex);
    for (size_t i = 0; i < inputs_.size(); i++) {
        if (i >= run.input_count ||
            run.inputs[i].bytes != bytesOf(inputs_[i].type, inputs_[i].shape))
            throw Failure(NNPIPE_ERROR_MODEL, "input " + std::to_string(i) + " must be " +
                                                  file_.inputs[i].describe() +
                                                  ". Remove 'size', or convert the model again.");
        check(tensors_[i].copy(const_cast<void *>(run.inputs[i].data), kWriteOnly),
              "take an input");
    }
    check(api().ProcessGraph(graph_.get()), "run the graph");
    for (size_t i = 0; i < outputs_.size(); i++) {
        void *memory = allocateOutput(run, i, outputs_[i].shape);
        check(tensors_[inputs_.size() + i].copy(memory, kReadOnly), "give an output");
    }
}

} // namespace

} // namespace nnpipe::backend::vx

const NnpipeBackend *nnpipe_backend()
{
    return nnpipe::backend::tableFor<nnpipe::backend::vx::Session>();
}
