/*
 * TI's provider, in its fork of the runtime. The function that adds it keeps its name from SDK to
 * SDK while its struct changes, so the struct is chosen by which initialiser there is.
 */

#include <array>
#include <charconv>
#include <limits>

#include <dlfcn.h>

#include "backends/common/tidl_artifacts.h"
#include "backends/onnxruntime/model_nodes.h"
#include "backends/onnxruntime/provider.h"

namespace nnpipe::backend::ort {

namespace {

using Text = std::array<char, 512>;

/* SDK 8.0 and 8.1, which have no initialiser. */
struct FirstOptions {
    Text import = {'n', 'o'};
    int debugLevel = 0;
    int tensorBits = 8;
    Text toolsPath = {};
    Text artifactsFolder = {};
};

/* SDK 8.2 to 11.0. */
struct FixedOptions {
    int debugLevel;
    Text artifactsFolder;
    int priority;
    float maxPreEmptDelay;
    /* From SDK 9.0, where the initialiser sets it to 1. */
    int coreNumber;
    /* Keeps a longer struct that we do not know from overwriting other memory. */
    std::array<char, 4096> spare;
};

/* Later SDKs. Only TI's functions touch it. */
constexpr size_t kMostPairs = 24;
struct PairOptions {
    std::array<std::array<Text, 2>, kMostPairs> pairs;
    int count;
};

struct Functions {
    Functions()
    {
        library().bindOptional(append, "OrtSessionOptionsAppendExecutionProvider_Tidl");
        library().bindOptional(initializeFixed, "OrtSessionsOptionsSetDefault_Tidl");
        library().bindOptional(initializePairs, "OrtSessionOptionsInitialize_Tidl");
        if (initializePairs)
            library().bind(setPair, "OrtSessionOptionsSet_Tidl");
    }

    OrtStatus *(*append)(OrtSessionOptions *, void *) = nullptr;
    OrtStatus *(*initializeFixed)(FixedOptions *) = nullptr;
    OrtStatus *(*initializePairs)(PairOptions *) = nullptr;
    OrtStatus *(*setPair)(PairOptions *, const char *, const char *) = nullptr;
};

/* Empty if it can be used. TI's provider carries on when its libraries are missing, and crashes. */
std::string whyUnusable(const Functions &tidl)
{
    if (!tidl.append)
        return "this build of ONNX Runtime " + std::string(api().version) +
               " has no execution provider 'tidl'. On a TI board, set NNPIPE_ONNXRUNTIME_LIBRARY "
               "to the SDK's libonnxruntime.so; elsewhere, set delegate to none.";
    for (const char *name : {"libtidl_onnxrt_EP.so", "libvx_tidl_rt.so"}) {
        void *handle = dlopen(name, RTLD_LAZY | RTLD_NODELETE);
        if (!handle)
            return "TIDL needs " + std::string(name) + ", which cannot be loaded (" + dlerror() +
                   "). Install the TIDL libraries of the board's SDK, or set delegate to none.";
        dlclose(handle);
    }
    return {};
}

/* TI's code would cut it short, or run past the end. */
Text toText(const std::string &key, const std::string &value)
{
    Text text = {};
    if (key.size() >= text.size() || value.size() >= text.size())
        throw Failure(NNPIPE_ERROR_OPTIONS, "TIDL's option " + key.substr(0, 100) +
                                                " is too long. Keep it to 511 bytes.");
    value.copy(text.data(), value.size());
    return text;
}

/* The options that several SDKs have. TI's library reads a wrong number as 0. */
struct Common {
    explicit Common(Options &options)
        : debugLevel(options.takeInteger("debug_level", 0, 0, 6)),
          priority(options.takeInteger("priority", 0, 0, 7)),
          core(options.takeInteger("core_number", 1, 1, 4)),
          delayText(options.take("max_pre_empt_delay"))
    {
        if (!delayText)
            return;
        const char *end = delayText->data() + delayText->size();
        const auto parsed = std::from_chars(delayText->data(), end, delay);
        if (parsed.ec != std::errc() || parsed.ptr != end || !(delay >= 0))
            throw Failure(NNPIPE_ERROR_OPTIONS, "the option max_pre_empt_delay is '" + *delayText +
                                                    "'. Give a number of milliseconds.");
    }

    int debugLevel;
    int priority;
    int core;
    std::optional<std::string> delayText;
    float delay = std::numeric_limits<float>::max();
};

[[noreturn]] void refuseLater(const char *options, const char *sdk)
{
    throw Failure(NNPIPE_ERROR_OPTIONS, "this TIDL provider is from before SDK " +
                                            std::string(sdk) + ", and has no " + options +
                                            ". Remove that from 'options'.");
}

OrtStatus *addFirst(const Functions &tidl, Request &request, const Common &common,
                    const Text &folder)
{
    if (common.core != 1 || common.priority != 0 || common.delayText)
        refuseLater("core_number, priority or max_pre_empt_delay", "8.2");
    request.options.refuseRest("this TIDL provider", "artifacts_folder, debug_level");
    FirstOptions options;
    options.debugLevel = common.debugLevel;
    options.artifactsFolder = folder;
    return tidl.append(request.session, &options);
}

OrtStatus *addFixed(const Functions &tidl, Request &request, const Common &common,
                    const Text &folder)
{
    request.options.refuseRest(
        "this TIDL provider",
        "artifacts_folder, core_number, debug_level, priority, max_pre_empt_delay");
    FixedOptions options = {};
    if (OrtStatus *status = tidl.initializeFixed(&options))
        return status;
    if (options.maxPreEmptDelay != std::numeric_limits<float>::max())
        throw Failure(NNPIPE_ERROR_DELEGATE,
                      "this TIDL provider's options have an unknown layout. Use the "
                      "libonnxruntime.so of a released SDK, or set delegate to none.");
    if (options.coreNumber == 0 && common.core != 1)
        refuseLater("core_number", "9.0");
    options.debugLevel = common.debugLevel;
    options.artifactsFolder = folder;
    options.priority = common.priority;
    options.maxPreEmptDelay = common.delay;
    options.coreNumber = common.core;
    return tidl.append(request.session, &options);
}

OrtStatus *addPairs(const Functions &tidl, Request &request, const Common &common,
                    const Text &folder)
{
    Options &all = request.options;
    all.setDefault("artifacts_folder", folder.data());
    all.setDefault("debug_level", std::to_string(common.debugLevel));
    all.setDefault("priority", std::to_string(common.priority));
    all.setDefault("core_number", std::to_string(common.core));
    if (common.delayText)
        all.setDefault("max_pre_empt_delay", *common.delayText);

    const auto options = std::make_unique<PairOptions>();
    if (OrtStatus *status = tidl.initializePairs(options.get()))
        return status;
    for (const auto &[key, value] : all.pairs())
        check(tidl.setPair(options.get(), key.c_str(), toText(key, value).data()),
              ("refuses TIDL's option " + key).c_str(), "Correct 'options'.", NNPIPE_ERROR_OPTIONS);
    return tidl.append(request.session, options.get());
}

/*
 * The artifacts name nodes by their index in the graph that the compiler saw. That graph was
 * optimised or not, by the user's choice, and its node count tells which.
 */
void matchCompilersGraph(const Request &request, const TidlArtifacts &artifacts)
{
    const auto nodes = std::ssize(readModelNodes(request.params.model_path));
    if (nodes == artifacts.nodes)
        check(api().SetSessionGraphOptimizationLevel(request.session, kOptimizeNone));
    else if (nodes > 0 && nodes < artifacts.nodes)
        warn(request.params, "the model has " + std::to_string(nodes) +
                                 " nodes, but the TIDL artifacts are for a graph of " +
                                 std::to_string(artifacts.nodes) + ". " + artifacts.remedy());
}

} // namespace

Provider addTidl(Request &request)
{
    const Functions tidl;
    if (const std::string fault = whyUnusable(tidl); !fault.empty())
        throw Failure(NNPIPE_ERROR_DELEGATE, fault);

    const Common common(request.options);
    const bool first = !tidl.initializePairs && !tidl.initializeFixed;
    const TidlArtifacts artifacts =
        checkTidlArtifacts(request.params, first ? TidlRuntime::EarlyOnnx : TidlRuntime::Onnx);
    request.options.take("artifacts_folder");
    matchCompilersGraph(request, artifacts);

    Provider provider = {"tidl", "TIDLExecutionProvider", "C7x core " + std::to_string(common.core),
                         artifacts.remedy()};
    provider.precompiled = {artifacts.nodes, artifacts.offloadedNodes, artifacts.subgraphs};
    const auto add = first ? addFirst : (tidl.initializePairs ? addPairs : addFixed);
    checkAdded(add(tidl, request, common, toText("artifacts_folder", artifacts.folder)), provider,
               {});
    return provider;
}

void probeTidl(const NnpipeProbe &probe)
{
    const std::string fault = whyUnusable(Functions());
    probe.report_delegate(probe.host, "tidl", fault.empty(),
                          fault.empty() ? "libtidl_onnxrt_EP.so" : fault.c_str());
}

} // namespace nnpipe::backend::ort
