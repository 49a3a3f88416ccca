/* Runs bundles for TVM's graph executor through DLR, on the device that they were compiled for. */

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <thread>

#include "backends/common/adapter.h"
#include "backends/dlr/api.h"
#include "backends/dlr/graph.h"
#include "backends/dlr/operator_library.h"

namespace nnpipe::backend::dlr {

namespace {

struct Target {
    const char *delegate;
    DeviceType type;
    const char *device;
    /* What DLR loads for it, and how to get that. */
    const char *library;
    const char *remedy;
};

/* To TVM, a TIDL subgraph is a function on the CPU. */
constexpr std::array<Target, 4> kTargets = {{
    {"none", kCpu, "CPU", nullptr, "Use a DLR that is as new as the TVM that compiled the bundle."},
    {"gpu", kCuda, "CUDA", "libcuda.so.1", "Install NVIDIA's driver, and a DLR built with CUDA."},
    {"opencl", kOpenCl, "OpenCL", "libOpenCL.so.1",
     "Install an OpenCL driver, and a DLR built with OpenCL."},
    {"tidl", kCpu, "TIDL", "libvx_tidl_rt.so",
     "Use TI's build of DLR and its TIDL libraries, of the SDK that the bundle was compiled for."},
}};
constexpr const Target &kPlainCpu = kTargets[0];
constexpr const Target &kTidl = kTargets[3];

/* Null if the user named none. */
const Target *readSettings(const NnpipeOpenParams &params)
{
    for (const NnpipeOption &option : std::span(params.options, params.option_count)) {
        /* TI's descriptions name it for every runtime. Here the artifacts are in the library. */
        if (std::string_view(option.key) != "artifacts_folder")
            throw Failure(NNPIPE_ERROR_OPTIONS, std::string("the dlr backend has no option '") +
                                                    option.key + "'. Remove it.");
    }
    const std::string name = params.delegate ? params.delegate : "none";
    if (name == "none")
        return nullptr;
    for (const Target &target : kTargets) {
        if (target.delegate == (name == "cpu" ? "none" : name))
            return &target;
    }
    throw Failure(NNPIPE_ERROR_DELEGATE, "the dlr backend has no delegate '" + name +
                                             "'. Set delegate to none, cpu, gpu, opencl or tidl.");
}

/* Newer compilers put the module's name in front, as in tvmgen_default_tidl_main_0. */
bool isTidl(const std::string &function)
{
    return function.starts_with("tidl_") ||
           (function.starts_with("tvmgen_") && function.find("_tidl_") != std::string::npos);
}

/* Null if the graph does not say. */
const Target *compiledFor(const Graph &graph)
{
    if (std::any_of(graph.functions.begin(), graph.functions.end(), isTidl))
        return &kTidl;
    if (graph.devices.empty())
        return nullptr;
    for (const Target &target : kTargets) {
        if (graph.devices.size() == 1 && graph.devices.contains(target.type))
            return &target;
    }
    throw Failure(
        NNPIPE_ERROR_MODEL,
        "the bundle is compiled for several devices, or for one that is not the CPU, CUDA "
        "or OpenCL. Compile it for one of those.");
}

/* DLR takes any device for any graph, and fails only when a frame is run, if at all. */
const Target &chooseTarget(const Target *named, const Graph &graph)
{
    const Target *compiled = compiledFor(graph);
    if (named == &kTidl && compiled != &kTidl)
        throw Failure(NNPIPE_ERROR_DELEGATE,
                      "the bundle has no TIDL subgraph, so nothing would run on the accelerator. "
                      "Compile it with TI's tools, or set delegate to none.");
    if (named && compiled && named != compiled)
        throw Failure(NNPIPE_ERROR_DELEGATE, std::string("the bundle is compiled for ") +
                                                 compiled->device + ", and cannot run on " +
                                                 named->device + ". Set delegate to " +
                                                 compiled->delegate + ", or compile it again.");
    if (compiled)
        return *compiled;
    return named ? *named : kPlainCpu;
}

/* TVM reads the number from the environment, which only a worker may change. */
uint32_t settleThreads(const NnpipeOpenParams &params)
{
    if (params.isolated && params.threads)
        setenv("TVM_NUM_THREADS", std::to_string(params.threads).c_str(), 1);
    for (const char *variable : {"TVM_NUM_THREADS", "OMP_NUM_THREADS"}) {
        if (const char *value = std::getenv(variable))
            return std::max(std::strtol(value, nullptr, 10), 1L);
    }
#ifdef __x86_64__
    return std::max(std::thread::hardware_concurrency() / 2, 1U);
#else
    return std::max(std::thread::hardware_concurrency(), 1U);
#endif
}

/* Without the stack trace that follows it. */
std::string lastError()
{
    std::string text = api().DLRGetLastError();
    text = text.substr(0, std::min<size_t>(text.find("Stack trace"), 600));
    std::replace(text.begin(), text.end(), '\n', ' ');
    text.erase(text.find_last_not_of(". ") + 1);
    return text;
}

void check(int status, const char *action)
{
    if (status != 0)
        throw Failure(NNPIPE_ERROR_MODEL, std::string("DLR ") + api().version + " cannot " +
                                              action + ": " + lastError() +
                                              ". Check that 'delegate' names the device that the "
                                              "bundle was compiled for.");
}

/* Code for other devices and compilers is not among the symbols, but packed in one blob. */
void checkFunctions(const OperatorLibrary &library, const Graph &graph, const Bundle &bundle)
{
    if (library.has("__tvm_dev_mblob"))
        return;
    for (const std::string &function : graph.functions) {
        if (!library.has(function))
            throw Failure(NNPIPE_ERROR_MODEL,
                          bundle.library.filename().string() + " lacks the function " + function +
                              ", which " + bundle.graph.filename().string() +
                              " calls. Take all three files from the same compilation.");
    }
}

std::vector<NnpipeTensorInfo> infosOf(const std::vector<Port> &ports)
{
    std::vector<NnpipeTensorInfo> infos;
    infos.reserve(ports.size());
    for (const Port &port : ports)
        infos.push_back({port.name.c_str(), port.type, port.shape});
    return infos;
}

class Session
{
public:
    explicit Session(const NnpipeOpenParams &params);

    static void probe(const NnpipeProbe &probe);
    void describe(NnpipeSessionInfo &info) const;
    void run(const NnpipeRun &run);

private:
    void load(const Bundle &bundle);

    Graph graph_;
    const Target *target_ = nullptr;
    uint32_t threads_;
    std::vector<NnpipeTensorInfo> inputs_;
    std::vector<NnpipeTensorInfo> outputs_;
    Owned<void> model_ = {nullptr, [](Handle model) { api().DeleteDLRModel(&model); }};
};

Session::Session(const NnpipeOpenParams &params) : threads_(settleThreads(params))
{
    const Target *named = readSettings(params);
    const Bundle bundle = Bundle::find(params.model_path);
    graph_ = Graph::read(bundle);
    target_ = &chooseTarget(named, graph_);
    load(bundle);

    for (size_t i = 0; i < params.known_output_count; i++) {
        const char *name = params.known_outputs[i].name;
        if (params.known_output_count == graph_.outputs.size() && name && *name)
            graph_.outputs[i].name = name;
    }
    inputs_ = infosOf(graph_.inputs);
    outputs_ = infosOf(graph_.outputs);

    if (params.threads && params.threads != threads_) {
        const std::string text = "DLR ignores 'threads', and uses " + std::to_string(threads_) +
                                 ". Set TVM_NUM_THREADS=" + std::to_string(params.threads) +
                                 " in the environment, or isolation to process.";
        params.warn(params.host, text.c_str());
    }
}

void Session::load(const Bundle &bundle)
{
    const Api &dlr = api();
    const OperatorLibrary library(bundle.library);
    checkFunctions(library, graph_, bundle);
    const std::array<Element, 3> elements = {{{kGraph, nullptr, graph_.json.c_str()},
                                              {kLibrary, library.link().c_str()},
                                              {kWeights, bundle.weights.c_str()}}};
    const std::string before = lastError();
    Handle model = nullptr;
    if (dlr.CreateDLRModelFromModelElem(&model, elements.data(), elements.size(), target_->type,
                                        0) == 0) {
        model_.reset(model);
        graph_.json = std::string();
        return;
    }

    /* Mostly it prints the reason, and leaves the last error as it was. */
    std::string reason = lastError() == before ? "" : lastError();
    if (reason.empty() && target_->library)
        reason = whyNotLoadable(target_->library);
    if (reason.empty())
        reason = "it gives its reason only on standard error";
    throw Failure(target_ == &kPlainCpu ? NNPIPE_ERROR_MODEL : NNPIPE_ERROR_DELEGATE,
                  std::string("DLR ") + dlr.version + " cannot load the bundle for " +
                      target_->device + " (" + reason + "). " + target_->remedy);
}

/* DLR cannot be asked which devices it was built for, so this looks for their libraries. */
void Session::probe(const NnpipeProbe &probe)
{
    probe.report_runtime(probe.host, api().version);
    for (const Target &target : std::span(kTargets).subspan(1)) {
        const std::string reason = whyNotLoadable(target.library);
        const std::string detail = reason.empty()
                                       ? target.library + std::string(", if DLR is built for it")
                                       : reason + ". " + target.remedy;
        probe.report_delegate(probe.host, target.delegate, reason.empty(), detail.c_str());
    }
}

void Session::describe(NnpipeSessionInfo &info) const
{
    info.runtime_version = api().version;
    info.delegate = target_->delegate;
    info.device = target_->device;
    info.threads = threads_;
    info.inputs = inputs_.data();
    info.input_count = inputs_.size();
    info.outputs = outputs_.data();
    info.output_count = outputs_.size();

    const auto &functions = graph_.functions;
    const auto nodes = static_cast<int32_t>(functions.size());
    if (target_ == &kTidl) {
        info.subgraphs =
            static_cast<int32_t>(std::count_if(functions.begin(), functions.end(), isTidl));
        /* A subgraph is one node however many layers it holds, so only the whole is a true share.
         */
        if (info.subgraphs == nodes)
            info.nodes = info.offloaded_nodes = nodes;
        return;
    }
    info.nodes = nodes;
    if (target_ == &kPlainCpu || !graph_.devices.empty()) {
        info.offloaded_nodes = target_ == &kPlainCpu ? 0 : nodes;
        info.subgraphs = target_ == &kPlainCpu ? 0 : 1;
    }
}

/* DLR's calls without a copy keep the address, so both ends are copied. */
void Session::run(const NnpipeRun &run)
{
    Handle model = model_.get();
    for (size_t i = 0; i < run.input_count; i++) {
        const NnpipeInput &input = run.inputs[i];
        check(api().SetDLRInput(&model, inputs_.at(i).name, input.shape.dims, input.data,
                                static_cast<int>(input.shape.rank)),
              "take an input");
    }
    check(api().RunDLRModel(&model), "run the model");
    for (size_t i = 0; i < outputs_.size(); i++) {
        void *memory = allocateOutput(run, i, outputs_[i].shape);
        check(api().GetDLROutput(&model, static_cast<int>(i), memory), "give an output");
    }
}

} // namespace

} // namespace nnpipe::backend::dlr

const NnpipeBackend *nnpipe_backend()
{
    return nnpipe::backend::tableFor<nnpipe::backend::dlr::Session>();
}
