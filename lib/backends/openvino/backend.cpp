/* Runs IR, ONNX, TensorFlow Lite and frozen TensorFlow models on a device of OpenVINO's. */

#include <algorithm>
#include <cstring>

#include "backends/common/frozen_graph.h"
#include "backends/openvino/device.h"
#include "backends/openvino/model_file.h"
#include "backends/openvino/ports.h"

namespace nnpipe::backend::openvino {

namespace {

Owned<ov_core> createCore()
{
    ov_core *core = nullptr;
    check(api().core_create(&core), "cannot start", "Install it again.", NNPIPE_ERROR_RUNTIME);
    return {core, api().core_free};
}

/* OpenVINO calls a TensorFlow node's first output "name:0". */
std::vector<Ports::Name> namesOf(std::span<const NnpipeTensorInfo> known, bool frozen)
{
    std::vector<Ports::Name> names;
    for (const NnpipeTensorInfo &tensor : known) {
        const std::string name = tensor.name;
        names.push_back({name, frozen && name.find(':') == std::string::npos ? name + ":0" : name});
    }
    return names;
}

class Session
{
public:
    explicit Session(const NnpipeOpenParams &params);

    static void probe(const NnpipeProbe &probe);
    void describe(NnpipeSessionInfo &info) const;
    void run(const NnpipeRun &run);

private:
    void bind(const Port *port, NnpipeType type, NnpipeShape shape, void *data);
    void copyOut(const NnpipeRun &run, size_t index);

    /* Each session has its own, since properties are set on it. */
    Owned<ov_core> core_;
    ElementTypes types_;
    Owned<ov_compiled_model> compiled_;
    Ports inputs_;
    Ports outputs_;
    Owned<ov_infer_request> request_;
    Placement placement_;
    int32_t nodes_ = -1;
};

Session::Session(const NnpipeOpenParams &params)
    : core_(createCore()), types_(core_.get()), compiled_(nullptr, api().compiled_model_free),
      request_(nullptr, api().infer_request_free)
{
    const Device device(core_.get(), params);
    const std::vector<std::string> chosen = splitNames(findOption(params, "outputs"));
    const ModelFile file = readModel(core_.get(), params.model_path, chosen);
    const std::span knownInputs(params.known_inputs, params.known_input_count);
    narrowInputs(file.model.get(), knownInputs, file.frozen);

    compiled_ = device.compile(file.model.get());
    nodes_ = file.nodes;
    placement_ = device.placementOf(compiled_.get(), nodes_);
    request_ = create(api().infer_request_free, api().compiled_model_create_infer_request,
                      compiled_.get());

    auto outputNames = namesOf({params.known_outputs, params.known_output_count}, file.frozen);
    if (!chosen.empty())
        outputNames.clear();
    for (size_t i = 0; i < chosen.size(); i++)
        outputNames.push_back({chosen[i], FrozenGraph::outputName(i) + ":0"});
    inputs_.read(compiled_.get(),
                 {api().compiled_model_inputs_size, api().compiled_model_input_by_index,
                  api().compiled_model_input_by_name},
                 namesOf(knownInputs, file.frozen), types_);
    outputs_.read(compiled_.get(),
                  {api().compiled_model_outputs_size, api().compiled_model_output_by_index,
                   api().compiled_model_output_by_name},
                  outputNames, types_);
}

void Session::probe(const NnpipeProbe &probe)
{
    const Owned<ov_core> core = createCore();
    probe.report_runtime(probe.host, api().version.c_str());
    Device::probe(core.get(), probe);
}

void Session::describe(NnpipeSessionInfo &info) const
{
    info.runtime_version = api().version.c_str();
    info.delegate = placement_.delegate.c_str();
    info.device = placement_.device.c_str();
    info.threads = placement_.threads;
    info.nodes = nodes_;
    info.offloaded_nodes = placement_.offloadedNodes;
    info.subgraphs = placement_.subgraphs;
    info.inputs = inputs_.tensors.data();
    info.input_count = inputs_.tensors.size();
    info.outputs = outputs_.tensors.data();
    info.output_count = outputs_.tensors.size();
}

/* The request cannot be told to forget an address, so each one is replaced before every run. */
void Session::run(const NnpipeRun &run)
{
    for (size_t i = 0; i < run.input_count; i++)
        bind(inputs_.handles.at(i).get(), inputs_.tensors[i].type, run.inputs[i].shape,
             const_cast<void *>(run.inputs[i].data));
    for (size_t i = 0; i < outputs_.tensors.size(); i++) {
        const NnpipeTensorInfo &tensor = outputs_.tensors[i];
        if (isFixed(tensor.shape))
            bind(outputs_.handles[i].get(), tensor.type, tensor.shape,
                 allocateOutput(run, i, tensor.shape));
    }

    check(api().infer_request_infer(request_.get()), "cannot run the model",
          "If its input size is open, check that 'size' suits it.");

    for (size_t i = 0; i < outputs_.tensors.size(); i++) {
        if (!isFixed(outputs_.tensors[i].shape))
            copyOut(run, i);
    }
}

void Session::bind(const Port *port, NnpipeType type, NnpipeShape shape, void *data)
{
    const auto tensor = create(api().tensor_free, api().tensor_create_from_host_ptr,
                               types_.theirs(type), Shape{shape.rank, shape.dims}, data);
    check(api().infer_request_set_tensor_by_const_port(request_.get(), port, tensor.get()),
          "refuses a tensor", "Check that 'size' suits the model.");
}

void Session::copyOut(const NnpipeRun &run, size_t index)
{
    const auto tensor = create(api().tensor_free, api().infer_request_get_tensor_by_const_port,
                               request_.get(), outputs_.handles[index].get());
    Shape found = {};
    check(api().tensor_get_shape(tensor.get(), &found));
    const Owned<Shape> owned(&found, [](Shape *shape) { api().shape_free(shape); });
    checkRank(found.rank);
    NnpipeShape shape = {static_cast<uint32_t>(found.rank)};
    std::copy_n(found.dims, shape.rank, shape.dims);

    void *destination = allocateOutput(run, index, shape);
    if (const size_t bytes = bytesOf(outputs_.tensors[index].type, shape)) {
        void *source = nullptr;
        check(api().tensor_data(tensor.get(), &source));
        std::memcpy(destination, source, bytes);
    }
}

} // namespace

} // namespace nnpipe::backend::openvino

const NnpipeBackend *nnpipe_backend()
{
    return nnpipe::backend::tableFor<nnpipe::backend::openvino::Session>();
}
