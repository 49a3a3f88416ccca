#include "backends/tflite/external_delegate.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "backends/common/tidl_artifacts.h"
#include "backends/tflite/delegate_library.h"

namespace nnpipe::backend::tflite {

namespace {

bool isNamed(const Vendor *vendor, std::string_view name)
{
    return vendor && vendor->name == name;
}

/* A cache is not told the input's size, and would serve one size's graph for another. */
bool hasFixedInputs(const NnpipeOpenParams &params)
{
    const std::span inputs(params.known_inputs, params.known_input_count);
    return std::ranges::all_of(inputs, [](const NnpipeTensorInfo &input) {
        const std::span dims(input.shape.dims, input.shape.rank);
        return dims.empty() || std::ranges::count(dims.subspan(1), -1) == 0;
    });
}

std::optional<TidlArtifacts> checkArtifacts(const NnpipeOpenParams &params)
{
    if (!isNamed(findVendor(params.delegate), "tidl"))
        return std::nullopt;
    return checkTidlArtifacts(params, TidlRuntime::TfLite);
}

class Preparation
{
public:
    Preparation(const NnpipeOpenParams &params, const TfLiteModel &model, uint32_t threads);

    Delegated finish();

private:
    void readOptions();
    Delegated attempt(Options options) const;
    Delegated attemptWithCache() const;
    void checkOffload(const Offload &offload) const;
    std::string remedy() const;
    void warn(const std::string &text) const { params_.warn(params_.host, text.c_str()); }

    const NnpipeOpenParams &params_;
    const TfLiteModel &model_;
    uint32_t threads_;
    /* They are checked before TI's library is so much as loaded. */
    std::optional<TidlArtifacts> artifacts_;
    DelegateLibrary library_;
    const Vendor *vendor_;
    Options options_;
    std::string device_ = "unknown";
};

Preparation::Preparation(const NnpipeOpenParams &params, const TfLiteModel &model, uint32_t threads)
    : params_(params), model_(model), threads_(threads), artifacts_(checkArtifacts(params)),
      library_(params.delegate), vendor_(library_.vendor())
{
    readOptions();
    if (vendor_)
        device_ = vendor_->configure(options_, threads);
}

void Preparation::readOptions()
{
    if (artifacts_)
        options_.emplace_back("artifacts_folder", artifacts_->folder);
    for (const NnpipeOption &option : std::span(params_.options, params_.option_count)) {
        const std::string key = option.key;
        if (!valueOf(options_, key))
            options_.emplace_back(key, option.value);
        /* This is no error, since a newer release may read more. */
        if (vendor_ && vendor_->keys && !std::strstr(vendor_->keys, (" " + key + " ").c_str()))
            warn(library_.file() + " is not known to read the option '" + key +
                 "', and ignores those that it does not. Check the spelling.");
    }
}

Delegated Preparation::attempt(Options options) const
{
    Delegated result = {std::move(options), nullptr, device_};
    result.interpreter =
        std::make_unique<Interpreter>(model_, threads_, library_.create(result.options));
    return result;
}

Delegated Preparation::attemptWithCache() const
{
    if (!vendor_ || !vendor_->wantsCache || !vendor_->wantsCache(options_) ||
        !hasFixedInputs(params_))
        return attempt(options_);
    if (vendor_->cachesOneSubgraph) {
        /* This costs little, since such a delegate compiles in the first run. */
        Delegated trial = attempt(options_);
        if (!trial.interpreter->ready() || trial.interpreter->observer().offload().subgraphs != 1)
            return trial;
    }
    const char *folder = params_.cache_directory(params_.host, api().Version());
    if (!folder)
        return attempt(options_);

    /* Releases differ in what they accept, and the user did not ask for these options. */
    Options options = options_;
    vendor_->addCache(options, folder);
    try {
        if (Delegated cached = attempt(std::move(options)); cached.interpreter->ready())
            return cached;
    } catch (const Failure &) {
        /* If the cache is not the cause, the next attempt fails in the same way. */
    }
    Delegated uncached = attempt(options_);
    if (uncached.interpreter->ready())
        warn(library_.file() + " works only without its cache in " + folder +
             ", so it compiles the model at every start. Name a cache in its options.");
    return uncached;
}

Delegated Preparation::finish()
{
    Delegated result = attemptWithCache();
    if (result.interpreter->ready()) {
        checkOffload(result.interpreter->observer().offload());
        return result;
    }

    /* The fault is the model's if it fails in the same words without the delegate. */
    const std::string reason = result.interpreter->takeComplaint();
    result.interpreter.reset();
    Interpreter alone(model_, threads_, {nullptr, nullptr});
    if (!alone.ready() && alone.takeComplaint() == reason)
        refuseModel(reason);
    library_.fail("refuses the model" + reason + ". " + remedy());
}

void Preparation::checkOffload(const Offload &offload) const
{
    if (offload.offloadedNodes == 0)
        library_.fail("takes none of the model's " + std::to_string(offload.nodes) + " nodes. " +
                      remedy());
    if (artifacts_ && artifacts_->offloadedNodes >= 0 &&
        artifacts_->offloadedNodes != offload.offloadedNodes)
        warn(library_.file() + " took " + std::to_string(offload.offloadedNodes) +
             " nodes, but the artifacts were compiled for " +
             std::to_string(artifacts_->offloadedNodes) + ". Check that " + artifacts_->folder +
             " belongs to this model.");
}

std::string Preparation::remedy() const
{
    if (artifacts_)
        return artifacts_->remedy();
    return vendor_ ? vendor_->modelRemedy : "Use a model that it supports, or another delegate.";
}

} // namespace

Delegated prepareWithExternalDelegate(const NnpipeOpenParams &params, const TfLiteModel &model,
                                      uint32_t threads)
{
    return Preparation(params, model, threads).finish();
}

void probeExternalDelegates(const NnpipeProbe &probe)
{
    for (const Vendor &vendor : vendors()) {
        try {
            const DelegateLibrary library(vendor.name);
            /* Starting one shows whether its device is there. TI's needs a model's artifacts. */
            if (!isNamed(&vendor, "tidl")) {
                Options options;
                vendor.configure(options, 1);
                library.create(options);
            }
            probe.report_delegate(probe.host, vendor.name, 1, library.file().c_str());
        } catch (const Failure &failure) {
            /* Most are simply not installed, and the loader's words add nothing to that. */
            const bool absent =
                std::string_view(failure.what()).find(vendor.source) != std::string_view::npos;
            probe.report_delegate(probe.host, vendor.name, 0,
                                  absent
                                      ? ("no " + vendor.libraries[0] + ". " + vendor.source).c_str()
                                      : failure.what());
        }
    }
}

} // namespace nnpipe::backend::tflite
