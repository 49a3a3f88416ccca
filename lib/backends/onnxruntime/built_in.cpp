/* Providers that are part of the runtime's build. Each generation of them has its own call. */

#include <algorithm>
#include <array>
#include <climits>

#include "backends/onnxruntime/log.h"
#include "backends/onnxruntime/provider.h"

namespace nnpipe::backend::ort {

namespace {

struct Known {
    const char *name;
    /* Its spelling in the generic call or the exported function, if its type has another. */
    const char *spelling = nullptr;
    const char *device = "unknown";
    bool compiles = true;
    /* The one option that its exported function takes. */
    const char *argument = nullptr;
    /* Where to get it. Only such providers are listed when they are missing. */
    const char *source = nullptr;
};

constexpr std::array kKnown = {
    Known{"cuda", nullptr, "GPU", false, "device_id", "onnxruntime-gpu"},
    Known{"tensorrt", nullptr, "GPU", true, "device_id", "onnxruntime-gpu"},
    Known{"openvino", nullptr, "unknown", true, "device_type", "onnxruntime-openvino"},
    Known{"xnnpack", "XNNPACK", "CPU", false, nullptr, "a build with --use_xnnpack"},
    Known{"qnn", nullptr, "unknown", true, nullptr, "a build with --use_qnn"},
    Known{"vsinpu", nullptr, "NPU", true, nullptr, "the board's SDK, or a build with --use_vsinpu"},
    Known{"acl", nullptr, "CPU", false, "enable_fast_math"},
    Known{"armnn", nullptr, "CPU", false, "use_arena"},
    Known{"cann", nullptr, "NPU", false},
    Known{"dnnl", nullptr, "CPU", true, "use_arena"},
    Known{"migraphx", nullptr, "GPU", true, "device_id"},
    Known{"nnapi", nullptr, "unknown", true, "flags"},
    Known{"nvtensorrtrtx", "NvTensorRtRtx", "GPU"},
    Known{"rknpu", nullptr, "NPU"},
    Known{"rocm", nullptr, "GPU", false, "device_id"},
    Known{"tvm", nullptr, "unknown", true, "settings"},
    Known{"webgpu", "WebGPU", "GPU", false},
};

Known lookUp(std::string_view name)
{
    const auto *found = std::ranges::find(kKnown, name, &Known::name);
    return found != kKnown.end() ? *found : Known{""};
}

/* The types in this build that can take nodes off the CPU provider. */
std::vector<std::string> builtTypes()
{
    char **names = nullptr;
    int count = 0;
    check(api().GetAvailableProviders(&names, &count));
    std::vector<std::string> types(names, names + count);
    check(api().ReleaseAvailableProviders(names, count));
    std::erase_if(types, [](const std::string &type) {
        return type == "CPUExecutionProvider" || type == "AzureExecutionProvider" ||
               type == "TIDLCompilationProvider";
    });
    return types;
}

/* Empty if the build lacks it. */
std::string builtType(std::string_view name)
{
    for (const std::string &type : builtTypes()) {
        if (shortName(type) == name)
            return type;
    }
    return {};
}

std::string howToGet(const Known &known)
{
    return "NNPIPE_ONNXRUNTIME_LIBRARY to a library that has it" +
           (known.source ? " (from " + std::string(known.source) + ")" : "") +
           ", or delegate to the path of a plug-in provider";
}

[[noreturn]] void refuseMissing(const char *delegate)
{
    std::string choices;
    for (const std::string &type : builtTypes())
        choices += shortName(type) + ", ";
    throw Failure(NNPIPE_ERROR_DELEGATE,
                  "this build of ONNX Runtime " + std::string(api().version) +
                      " has no execution provider '" + delegate + "'. Set delegate to " +
                      (choices.empty() ? "none" : choices + "or none") + "; or set " +
                      howToGet(lookUp(shortName(delegate))) + ".");
}

/* Through an object that holds the options. Says whether this version has the calls. */
template <typename T, typename Update, typename Append>
bool addWithObject(const Request &request, const Provider &provider, OrtStatus *(*make)(T **),
                   Update update, Append append, void (*release)(T *))
{
    if (!make)
        return false;
    const Options &options = request.options;
    T *object = nullptr;
    checkAdded(make(&object), provider, {});
    const Owned<T> owned(object, release);
    /* All at once, since a second call would reset the others. */
    checkAdded(
        update(object, options.keys().data(), options.values().data(), options.pairs().size()),
        provider, options);
    checkAdded(append(request.session, object), provider, options);
    return true;
}

bool addWithOwnCall(const Request &request, const Provider &provider)
{
    const Api &ort = api();
    if (provider.name == "cuda")
        return addWithObject(
            request, provider, ort.CreateCUDAProviderOptions, ort.UpdateCUDAProviderOptions,
            ort.SessionOptionsAppendExecutionProvider_CUDA_V2, ort.ReleaseCUDAProviderOptions);
    if (provider.name == "tensorrt")
        return addWithObject(request, provider, ort.CreateTensorRTProviderOptions,
                             ort.UpdateTensorRTProviderOptions,
                             ort.SessionOptionsAppendExecutionProvider_TensorRT_V2,
                             ort.ReleaseTensorRTProviderOptions);
    if (provider.name == "cann")
        return addWithObject(
            request, provider, ort.CreateCANNProviderOptions, ort.UpdateCANNProviderOptions,
            ort.SessionOptionsAppendExecutionProvider_CANN, ort.ReleaseCANNProviderOptions);
    if (provider.name == "dnnl")
        return addWithObject(
            request, provider, ort.CreateDnnlProviderOptions, ort.UpdateDnnlProviderOptions,
            ort.SessionOptionsAppendExecutionProvider_Dnnl, ort.ReleaseDnnlProviderOptions);
    if (provider.name != "openvino" || !ort.SessionOptionsAppendExecutionProvider_OpenVINO_V2)
        return false;
    const Options &options = request.options;
    checkAdded(ort.SessionOptionsAppendExecutionProvider_OpenVINO_V2(
                   request.session, options.keys().data(), options.values().data(),
                   options.pairs().size()),
               provider, options);
    return true;
}

/*
 * These functions take nothing more, an integer or a string. In the calling conventions of x86-64
 * and Arm each travels in the same register, and one that is not expected is ignored.
 */
using Exported = OrtStatus *(OrtSessionOptions *, uintptr_t);

void addExported(Request &request, const Provider &provider, Exported *function)
{
    const char *key = lookUp(provider.name).argument;
    std::string text;
    uintptr_t argument = 0;
    if (key && (provider.name == "openvino" || provider.name == "tvm")) {
        text = request.options.take(key).value_or("");
        argument = reinterpret_cast<uintptr_t>(text.c_str());
    } else if (key) {
        const bool isSwitch = provider.name == "acl" || key == std::string_view("use_arena");
        argument = static_cast<uintptr_t>(request.options.takeInteger(
            key, key == std::string_view("use_arena"), 0, isSwitch ? 1 : INT_MAX));
    }
    request.options.refuseRest(provider.type + " in ONNX Runtime " + api().version, key ? key : "");
    checkAdded(function(request.session, argument), provider, {});
}

void add(Request &request, const Provider &provider)
{
    if (addWithOwnCall(request, provider))
        return;
    const Known known = lookUp(provider.name);
    const std::string spelling =
        known.spelling ? known.spelling : provider.type.substr(0, provider.name.size());
    Exported *exported = nullptr;
    library().bindOptional(exported,
                           ("OrtSessionOptionsAppendExecutionProvider_" + spelling).c_str());

    std::string reason = "this version has no call that adds it";
    const Options &options = request.options;
    if (api().SessionOptionsAppendExecutionProvider) {
        OrtStatus *status = api().SessionOptionsAppendExecutionProvider(
            request.session, spelling.c_str(), options.keys().data(), options.values().data(),
            options.pairs().size());
        if (!status ||
            !std::string_view(api().GetErrorMessage(status)).starts_with("Unknown provider"))
            return checkAdded(status, provider, options);
        reason = reasonOf(status);
    }
    if (!exported)
        fail(NNPIPE_ERROR_DELEGATE, "cannot start " + provider.type, reason,
             "Use a newer build, or set delegate to none.");
    addExported(request, provider, exported);
}

Provider describe(const std::string &type)
{
    Provider provider = {shortName(type), type};
    provider.device = lookUp(provider.name).device;
    provider.compiles = !hasKernels(provider.name);
    return provider;
}

/* Why the provider's libraries do not load. Nothing short of a model tells if its device works. */
std::string tryAdding(const std::string &type)
{
    NnpipeError error = {};
    guarded(&error, [&] {
        const LogCapture log(kLogError);
        const auto environment = makeEnvironment();
        const auto session = create(api().ReleaseSessionOptions, api().CreateSessionOptions);
        const NnpipeOpenParams params = {};
        Request request = {params, environment.get(), session.get(), 1};
        add(request, describe(type));
    });
    return error.text;
}

} // namespace

bool hasKernels(std::string_view name)
{
    return !lookUp(name).compiles;
}

Provider addBuiltIn(Request &request)
{
    const std::string type = builtType(shortName(request.params.delegate));
    if (type.empty())
        refuseMissing(request.params.delegate);
    Provider provider = describe(type);
    const std::string deviceId = request.options.get("device_id", "0");
    applyDefaults(request, provider);
    add(request, provider);

    /* What TensorRT leaves should stay on the GPU. */
    if (const std::string cuda = builtType("cuda"); provider.name == "tensorrt" && !cuda.empty()) {
        Request second = {request.params, request.environment, request.session, request.threads};
        second.options.setDefault("device_id", deviceId);
        add(second, describe(cuda));
    }
    return provider;
}

void probeBuiltIn(const NnpipeProbe &probe)
{
    for (const std::string &type : builtTypes()) {
        const std::string name = shortName(type);
        if (name == "tidl")
            continue;
        const std::string fault = tryAdding(type);
        probe.report_delegate(probe.host, name.c_str(), fault.empty(),
                              (fault.empty() ? type : fault).c_str());
    }
    for (const Known &known : kKnown) {
        if (known.source && builtType(known.name).empty())
            probe.report_delegate(
                probe.host, known.name, false,
                ("not in this build. Set NNPIPE_ONNXRUNTIME_LIBRARY to the library from " +
                 std::string(known.source) + ".")
                    .c_str());
    }
}

} // namespace nnpipe::backend::ort
