/* Runs TensorFlow Lite models on Arm NN's own parser and backends. */

#include <algorithm>
#include <array>
#include <deque>
#include <fstream>

#include <armnn/Version.hpp>
#include <armnnTfLiteParser/ITfLiteParser.hpp>

#include "backends/armnn/plan.h"

namespace nnpipe::backend::arm {

namespace {

using armnnTfLiteParser::ITfLiteParser;

NnpipeType typeOf(armnn::DataType type)
{
    switch (type) {
    case armnn::DataType::Float32:
        return NNPIPE_TYPE_FLOAT32;
    case armnn::DataType::Float16:
        return NNPIPE_TYPE_FLOAT16;
    case armnn::DataType::QAsymmU8:
        return NNPIPE_TYPE_UINT8;
    case armnn::DataType::QAsymmS8:
    case armnn::DataType::QSymmS8:
        return NNPIPE_TYPE_INT8;
    case armnn::DataType::QSymmS16:
        return NNPIPE_TYPE_INT16;
    case armnn::DataType::Signed32:
        return NNPIPE_TYPE_INT32;
    case armnn::DataType::Boolean:
        return NNPIPE_TYPE_BOOL;
    default:
        /* Signed64, which old releases lack, is the only one of its size. */
        return armnn::GetDataTypeSize(type) == 8 ? NNPIPE_TYPE_INT64 : NNPIPE_TYPE_UNSUPPORTED;
    }
}

/* From release 21.11, a ConstTensor must be marked so. Before 21.08, it cannot be. */
void markConstant([[maybe_unused]] auto &info)
{
    if constexpr (requires { info.SetConstant(true); })
        info.SetConstant(true);
}

[[noreturn]] void fail(const char *action, const std::string &reason, const char *remedy)
{
    throw Failure(NNPIPE_ERROR_MODEL, "Arm NN " ARMNN_VERSION " " + std::string(action) + ": " +
                                          oneLine(reason) + ". " + remedy);
}

armnn::INetworkPtr parse(ITfLiteParser &parser, const char *path)
{
    std::array<char, 8> start = {};
    std::ifstream(path, std::ios::binary).read(start.data(), start.size());
    if (std::string_view(&start[4], 4) != "TFL3")
        throw Failure(NNPIPE_ERROR_MODEL, "Arm NN reads only TensorFlow Lite models, and this is "
                                          "not one. Name a .tflite file, or another backend.");
    try {
        return parser.CreateNetworkFromBinaryFile(path);
    } catch (const std::exception &exception) {
        fail("cannot load the model", exception.what(),
             "If the file is truncated or damaged, copy it again; otherwise use another backend.");
    }
}

/* A model's inputs, or its outputs. */
struct Ports {
    struct Port {
        std::string name;
        armnn::LayerBindingId id;
        armnn::TensorInfo info;
        float scale = 0;
        int32_t zeroPoint = 0;
    };

    void add(const std::string &name, armnn::LayerBindingId id, const armnn::TensorInfo &info)
    {
        Port &port = ports.emplace_back(Port{name, id, info});
        checkRank(info.GetNumDimensions());
        NnpipeTensorInfo tensor = {
            port.name.c_str(), typeOf(info.GetDataType()), {info.GetNumDimensions()}};
        for (uint32_t i = 0; i < tensor.shape.rank; i++)
            tensor.shape.dims[i] = info.GetShape()[i];
        /* The host finds scales for each channel in the file. */
        if (info.IsQuantized() && !info.HasMultipleQuantizationScales() &&
            info.GetQuantizationScale() > 0) {
            port.scale = info.GetQuantizationScale();
            port.zeroPoint = info.GetQuantizationOffset();
            tensor.scale_count = 1;
            tensor.scales = &port.scale;
            tensor.zero_points = &port.zeroPoint;
        }
        tensors.push_back(tensor);
    }

    std::deque<Port> ports;
    std::vector<NnpipeTensorInfo> tensors;
};

class LoadedNetwork
{
public:
    LoadedNetwork(armnn::IRuntime &runtime, armnn::IOptimizedNetworkPtr network, const Plan &plan)
        : runtime_(runtime)
    {
        std::string reason;
        try {
            if (runtime.LoadNetwork(id_, std::move(network), reason) == armnn::Status::Success)
                return;
        } catch (const armnn::Exception &exception) {
            reason = exception.what();
        }
        plan.refuse(reason);
    }
    LoadedNetwork(const LoadedNetwork &) = delete;
    LoadedNetwork &operator=(const LoadedNetwork &) = delete;
    ~LoadedNetwork() { runtime_.UnloadNetwork(id_); }

    armnn::NetworkId id() const { return id_; }

private:
    armnn::IRuntime &runtime_;
    armnn::NetworkId id_ = 0;
};

class Session
{
public:
    explicit Session(const NnpipeOpenParams &params);

    static void probe(const NnpipeProbe &probe);
    void describe(NnpipeSessionInfo &info) const;
    void run(const NnpipeRun &run);

private:
    std::shared_ptr<armnn::IRuntime> runtime_ = sharedRuntime();
    std::unique_ptr<LoadedNetwork> network_;
    Placement placement_;
    Ports inputs_;
    Ports outputs_;
};

Session::Session(const NnpipeOpenParams &params)
{
    const Plan plan(*runtime_, params);
    const auto parser = ITfLiteParser::Create();
    const armnn::INetworkPtr parsed = parse(*parser, params.model_path);
    armnn::IOptimizedNetworkPtr optimized = plan.optimize(*parsed);
    placement_ = plan.placementOf(*optimized);
    network_ = std::make_unique<LoadedNetwork>(*runtime_, std::move(optimized), plan);

    /* The runtime knows shapes that the file leaves out, such as the SSD operator's. */
    for (const std::string &name : parser->GetSubgraphInputTensorNames(0)) {
        const armnn::LayerBindingId id = parser->GetNetworkInputBindingInfo(0, name).first;
        armnn::TensorInfo info = runtime_->GetInputTensorInfo(network_->id(), id);
        markConstant(info);
        inputs_.add(name, id, info);
    }
    for (const std::string &name : parser->GetSubgraphOutputTensorNames(0)) {
        const armnn::LayerBindingId id = parser->GetNetworkOutputBindingInfo(0, name).first;
        outputs_.add(name, id, runtime_->GetOutputTensorInfo(network_->id(), id));
    }
}

void Session::probe(const NnpipeProbe &probe)
{
    probe.report_runtime(probe.host, ARMNN_VERSION);
    probeBackends(probe);
}

void Session::describe(NnpipeSessionInfo &info) const
{
    info.runtime_version = ARMNN_VERSION;
    info.delegate = placement_.delegate.c_str();
    info.device = placement_.device.c_str();
    info.threads = placement_.threads;
    info.nodes = placement_.layers;
    info.offloaded_nodes = placement_.offloadedLayers;
    info.inputs = inputs_.tensors.data();
    info.input_count = inputs_.tensors.size();
    info.outputs = outputs_.tensors.data();
    info.output_count = outputs_.tensors.size();
}

void Session::run(const NnpipeRun &run)
{
    armnn::InputTensors inputs;
    for (size_t i = 0; i < run.input_count; i++) {
        const NnpipeShape &given = run.inputs[i].shape;
        const NnpipeShape &own = inputs_.tensors.at(i).shape;
        if (!std::equal(given.dims, given.dims + given.rank, own.dims, own.dims + own.rank))
            throw Failure(NNPIPE_ERROR_MODEL,
                          "Arm NN runs a model only at the size in its file. Remove 'size', export "
                          "the model at that size, or use another backend.");
        const Ports::Port &port = inputs_.ports[i];
        inputs.emplace_back(port.id, armnn::ConstTensor(port.info, run.inputs[i].data));
    }
    armnn::OutputTensors outputs;
    for (size_t i = 0; i < outputs_.ports.size(); i++) {
        const Ports::Port &port = outputs_.ports[i];
        void *memory = allocateOutput(run, i, outputs_.tensors[i].shape);
        outputs.emplace_back(port.id, armnn::Tensor(port.info, memory));
    }

    std::string reason = "a layer failed";
    try {
        if (runtime_->EnqueueWorkload(network_->id(), inputs, outputs) == armnn::Status::Success)
            return;
    } catch (const armnn::Exception &exception) {
        reason = exception.what();
    }
    fail("cannot run the model", reason, "Use another delegate or backend.");
}

} // namespace

} // namespace nnpipe::backend::arm

const NnpipeBackend *nnpipe_backend()
{
    return nnpipe::backend::tableFor<nnpipe::backend::arm::Session>();
}
