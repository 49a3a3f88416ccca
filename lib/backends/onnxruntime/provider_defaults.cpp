/* What particular providers need to be told, whether they are built in or plug-ins. */

#include <algorithm>

#include "backends/onnxruntime/model_nodes.h"
#include "backends/onnxruntime/provider.h"

namespace nnpipe::backend::ort {

namespace {

/* Asks the host for the folder, and says whether there is one. */
bool useCache(const Request &request, Provider &provider, const std::string &pluginVersion)
{
    const NnpipeOpenParams &params = request.params;
    const std::string version = api().version + (" " + provider.device) + " " + pluginVersion;
    const char *folder =
        params.cache_directory ? params.cache_directory(params.host, version.c_str()) : nullptr;
    provider.cache = folder ? folder : "";
    return folder != nullptr;
}

std::string jsonString(const std::string &text)
{
    std::string quoted = "\"";
    for (const char letter : text) {
        if (letter == '"' || letter == '\\')
            quoted += '\\';
        quoted += letter;
    }
    return quoted + '"';
}

void setUpTensorRt(Request &request, Provider &provider)
{
    Options &options = request.options;
    const std::string enabled = lowerCase(options.get("trt_engine_cache_enable", "1"));
    /* Version 8 takes no options, and a dumped context model needs a relative cache path. */
    if (!api().UpdateTensorRTProviderOptions || options.find("trt_engine_cache_path") ||
        options.find("trt_dump_ep_context_model") || enabled == "0" || enabled == "false" ||
        !useCache(request, provider, ""))
        return;
    options.setDefault("trt_engine_cache_enable", "1");
    options.setDefault("trt_engine_cache_path", provider.cache);
}

void setUpOpenVino(Request &request, Provider &provider)
{
    Options &options = request.options;
    provider.device = options.get("device_type", provider.device);
    if (!api().SessionOptionsAppendExecutionProvider_OpenVINO_V2)
        return;
    const std::string properties = options.get("load_config", "");
    if (properties.find("INFERENCE_NUM_THREADS") == std::string::npos)
        options.setDefault("num_of_threads", std::to_string(request.threads));
    if (!options.find("cache_dir") && properties.find("CACHE_DIR") == std::string::npos &&
        useCache(request, provider, ""))
        options.setDefault("cache_dir", provider.cache);
}

/* The plug-in ignores the built-in provider's options, and wants OpenVINO's own properties. */
void setUpOpenVinoPlugin(Request &request, Provider &provider, const std::string &version)
{
    Options &options = request.options;
    if (options.find("load_config"))
        return;
    std::string properties;
    const auto add = [&](const char *key, const std::string &value) {
        properties += (properties.empty() ? "" : ",") + jsonString(key) + ":" + jsonString(value);
    };
    if (const auto own = options.take("cache_dir"))
        add("CACHE_DIR", *own);
    else if (useCache(request, provider, version))
        add("CACHE_DIR", provider.cache);
    if (provider.device == "CPU")
        add("INFERENCE_NUM_THREADS",
            options.take("num_of_threads").value_or(std::to_string(request.threads)));
    const std::string family = provider.device.substr(0, provider.device.find('.'));
    options.setDefault("load_config", "{" + jsonString(family) + ":{" + properties + "}}");
}

bool managesOwnContext(const NnpipeOpenParams &params)
{
    const auto isContextKey = [](const NnpipeOption &option) {
        return std::string_view(option.key).starts_with("ep.context_");
    };
    return std::any_of(params.options, params.options + params.option_count, isContextKey) ||
           std::ranges::any_of(readModelNodes(params.model_path),
                               [](const auto &node) { return node.starts_with("EPContext "); });
}

void setUpQnn(Request &request, Provider &provider, const std::optional<std::string> &pluginVersion)
{
    Options &options = request.options;
    /* Older versions have no default, and then take no nodes. A plug-in's device brings its own. */
    if (!pluginVersion && !options.find("backend_type"))
        options.setDefault("backend_path", "libQnnHtp.so");
    std::string backend = options.get("backend_type", options.get("backend_path", ""));
    backend = lowerCase(backend.substr(backend.rfind('/') + 1));
    for (const char *device : {"HTP", "GPU", "CPU", "DSP"}) {
        if (backend.find(lowerCase(device)) != std::string::npos)
            provider.device = device;
    }
    provider.remedy =
        "Check that the option backend_type (htp, gpu) or backend_path names a QNN "
        "library that loads, and that the model has fixed sizes, or set delegate to none.";
    const bool hexagon = provider.device == "HTP" || provider.device == "NPU";
#ifdef __x86_64__
    if (provider.device == "HTP")
        provider.device = "HTP, emulated on the CPU";
#endif

    /* From this version on, a context may cover just a part of the graph. */
    constexpr uint32_t kContextApi = 18;
    if (api().apiVersion >= kContextApi && hexagon && !managesOwnContext(request.params) &&
        useCache(request, provider, pluginVersion.value_or("")))
        provider.context = provider.cache + "/context.onnx";
}

} // namespace

void applyDefaults(Request &request, Provider &provider,
                   const std::optional<std::string> &pluginVersion)
{
    if (!pluginVersion && provider.device == "GPU" && provider.name != "webgpu")
        provider.device += "." + request.options.get("device_id", "0");

    if (provider.name == "tensorrt")
        setUpTensorRt(request, provider);
    else if (provider.name == "openvino" && pluginVersion)
        setUpOpenVinoPlugin(request, provider, *pluginVersion);
    else if (provider.name == "openvino")
        setUpOpenVino(request, provider);
    else if (provider.name == "qnn")
        setUpQnn(request, provider, pluginVersion);
    else if (provider.name == "xnnpack")
        request.options.setDefault("intra_op_num_threads", std::to_string(request.threads));
}

} // namespace nnpipe::backend::ort
