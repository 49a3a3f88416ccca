/* Runs TensorFlow Lite models, on XNNPACK unless told otherwise. */

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "backends/common/adapter.h"
#include "backends/tflite/api.h"

namespace nnpipe::backend::tflite {

namespace {

/* By NnpipeType. */
constexpr std::array kElementTypes = {ElementType(), kFloat32, kFloat16, kFloat64, kUInt8, kInt8,
                                      kInt16,        kInt32,   kInt64,   kUInt16,  kBool};

/*
 * The workers wait for each other by spinning, so a model slows down when they have to share their
 * cores. Half are left to the rest of the pipeline.
 */
uint32_t defaultThreads(uint32_t cores)
{
    return std::clamp(cores / 2, 1U, 4U);
}

bool wantsXnnpack(const NnpipeOpenParams &params)
{
    const bool available = api().xnnpackCreate && api().xnnpackDelete;
    const std::string name = params.delegate ? params.delegate : available ? "xnnpack" : "none";
    if (name != "none" && name != "xnnpack")
        throw Failure(NNPIPE_ERROR_DELEGATE, "the tflite backend has no delegate '" + name +
                                                 "'. Set delegate to xnnpack or none.");
    if (name == "xnnpack" && !available)
        throw Failure(NNPIPE_ERROR_RUNTIME,
                      "this TensorFlow Lite library does not export XNNPACK. Set delegate to none, "
                      "or NNPIPE_TFLITE_LIBRARY to one that does.");
    return name == "xnnpack";
}

NnpipeShape shapeOf(const TfLiteTensor *tensor)
{
    const int32_t rank = std::max(0, api().TensorNumDims(tensor));
    checkRank(rank);
    NnpipeShape shape = {static_cast<uint32_t>(rank)};
    for (int32_t i = 0; i < rank; i++)
        shape.dims[i] = api().TensorDim(tensor, i);
    return shape;
}

class Session
{
public:
    explicit Session(const NnpipeOpenParams &params);

    static void probe(const NnpipeProbe &probe)
    {
        probe.report_runtime(probe.host, api().Version());
    }
    void describe(NnpipeSessionInfo &info) const;
    void run(const NnpipeRun &run);

private:
    static void report(void *self, const char *format, va_list arguments) noexcept;
    bool prepare(std::optional<uint32_t> xnnpackFlags);
    void resizeInputs(const NnpipeRun &run);
    void require(bool succeeded, const char *action, const char *remedy);
    NnpipeTensorInfo infoOf(const TfLiteTensor *tensor);

    uint32_t threads_;
    /* The first thing that the runtime said since the last check. */
    std::array<char, 600> complaint_ = {};
    /* The interpreter must go before the model and the delegate. */
    Owned<TfLiteModel> model_;
    Owned<TfLiteDelegate> delegate_;
    Owned<TfLiteInterpreter> interpreter_;
    std::deque<QuantizationParams> quantizations_;
    std::vector<NnpipeTensorInfo> inputs_;
    std::vector<NnpipeTensorInfo> outputs_;
};

Session::Session(const NnpipeOpenParams &params)
    : threads_(params.threads ? params.threads : defaultThreads(params.cores)),
      model_(nullptr, api().ModelDelete), delegate_(nullptr, api().xnnpackDelete),
      interpreter_(nullptr, api().InterpreterDelete)
{
    if (params.option_count > 0)
        throw Failure(NNPIPE_ERROR_OPTIONS, "the tflite backend has no option '" +
                                                std::string(params.options[0].key) +
                                                "'. Remove it from 'options'.");

    model_.reset(api().ModelCreateFromFile(params.model_path));
    require(model_ != nullptr, "finds the file truncated or damaged",
            "Replace it with a whole .tflite model.");

    /* A library may lack either kind of 8-bit kernel, and shows that only by failing. */
    const bool xnnpack = wantsXnnpack(params);
    constexpr uint32_t kSigned = XnnpackOptions::kSigned8Bit;
    require(xnnpack
                ? prepare(kSigned | XnnpackOptions::kUnsigned8Bit) || prepare(kSigned) || prepare(0)
                : prepare(std::nullopt),
            "cannot prepare the model",
            "Use a model that was converted for the CPU with built-in operators, or set "
            "NNPIPE_TFLITE_LIBRARY to a newer library.");

    for (int32_t i = 0; i < api().InterpreterGetInputTensorCount(interpreter_.get()); i++)
        inputs_.push_back(infoOf(api().InterpreterGetInputTensor(interpreter_.get(), i)));
    for (int32_t i = 0; i < api().InterpreterGetOutputTensorCount(interpreter_.get()); i++)
        outputs_.push_back(infoOf(api().InterpreterGetOutputTensor(interpreter_.get(), i)));
}

bool Session::prepare(std::optional<uint32_t> xnnpackFlags)
{
    interpreter_.reset();
    complaint_[0] = '\0';

    const Owned<TfLiteInterpreterOptions> options(api().InterpreterOptionsCreate(),
                                                  api().InterpreterOptionsDelete);
    api().InterpreterOptionsSetNumThreads(options.get(), static_cast<int32_t>(threads_));
    api().InterpreterOptionsSetErrorReporter(options.get(), report, this);
    if (xnnpackFlags) {
        const XnnpackOptions xnnpack = {static_cast<int32_t>(threads_), *xnnpackFlags};
        delegate_.reset(api().xnnpackCreate(&xnnpack));
        require(delegate_ != nullptr, "cannot start XNNPACK", "Set delegate to none.");
        api().InterpreterOptionsAddDelegate(options.get(), delegate_.get());
    }

    interpreter_.reset(api().InterpreterCreate(model_.get(), options.get()));
    return interpreter_ && api().InterpreterAllocateTensors(interpreter_.get()) == kOk;
}

void Session::describe(NnpipeSessionInfo &info) const
{
    info.runtime_version = api().Version();
    info.delegate = delegate_ ? "xnnpack" : "none";
    info.threads = threads_;
    info.inputs = inputs_.data();
    info.input_count = inputs_.size();
    info.outputs = outputs_.data();
    info.output_count = outputs_.size();
}

/* The C API does not show which dimensions are open. The host knows that from the file. */
void Session::resizeInputs(const NnpipeRun &run)
{
    const char *remedy = "Check that 'size' suits the model, or set delegate to none.";
    bool resized = false;
    for (int32_t i = 0; i < static_cast<int32_t>(run.input_count); i++) {
        const NnpipeShape &wanted = run.inputs[i].shape;
        const NnpipeShape now = shapeOf(api().InterpreterGetInputTensor(interpreter_.get(), i));
        const std::vector<int> dims(wanted.dims, wanted.dims + wanted.rank);
        if (std::equal(dims.begin(), dims.end(), now.dims, now.dims + now.rank))
            continue;
        require(api().InterpreterResizeInputTensor(interpreter_.get(), i, dims.data(),
                                                   static_cast<int32_t>(dims.size())) == kOk,
                "cannot resize the input", remedy);
        resized = true;
    }
    require(!resized || api().InterpreterAllocateTensors(interpreter_.get()) == kOk,
            "cannot prepare the model for this size", remedy);
}

/* The C API of version 2.9 cannot bind the host's memory, so tensors are copied in and out. */
void Session::run(const NnpipeRun &run)
{
    const char *remedy = "Check that the model runs in TensorFlow Lite from Python.";
    resizeInputs(run);
    for (size_t i = 0; i < run.input_count; i++) {
        TfLiteTensor *tensor =
            api().InterpreterGetInputTensor(interpreter_.get(), static_cast<int32_t>(i));
        require(api().TensorCopyFromBuffer(tensor, run.inputs[i].data, run.inputs[i].bytes) == kOk,
                "refuses the input", remedy);
    }

    require(api().InterpreterInvoke(interpreter_.get()) == kOk, "cannot run the model", remedy);

    for (size_t i = 0; i < outputs_.size(); i++) {
        const TfLiteTensor *tensor =
            api().InterpreterGetOutputTensor(interpreter_.get(), static_cast<int32_t>(i));
        const NnpipeShape shape = shapeOf(tensor);
        void *memory = allocateOutput(run, i, shape);
        const size_t bytes = bytesOf(outputs_[i].type, shape);
        require(bytes == 0 || api().TensorCopyToBuffer(tensor, memory, bytes) == kOk,
                "gave an output of the wrong size", remedy);
    }
}

void Session::report(void *self, const char *format, va_list arguments) noexcept
{
    auto &complaint = static_cast<Session *>(self)->complaint_;
    if (!complaint[0])
        std::vsnprintf(complaint.data(), complaint.size(), format, arguments);
}

void Session::require(bool succeeded, const char *action, const char *remedy)
{
    std::string reason = succeeded ? "" : complaint_.data();
    complaint_[0] = '\0';
    if (succeeded)
        return;
    reason = reason.substr(0, reason.find('\n'));
    reason.erase(reason.find_last_not_of(". ") + 1);
    throw Failure(NNPIPE_ERROR_MODEL, "TensorFlow Lite " + std::string(api().Version()) + " " +
                                          action + (reason.empty() ? "" : ": " + reason) + ". " +
                                          remedy);
}

NnpipeTensorInfo Session::infoOf(const TfLiteTensor *tensor)
{
    NnpipeTensorInfo info = {api().TensorName(tensor), NNPIPE_TYPE_UNSUPPORTED, shapeOf(tensor)};
    const auto *known =
        std::find(kElementTypes.begin(), kElementTypes.end(), api().TensorType(tensor));
    if (known != kElementTypes.end())
        info.type = static_cast<NnpipeType>(known - kElementTypes.begin());

    /* Converters leave the parameters on some float tensors, where they mean nothing. */
    const bool integer = info.type >= NNPIPE_TYPE_UINT8;
    const auto &quantization = quantizations_.emplace_back(api().TensorQuantizationParams(tensor));
    if (integer && quantization.scale > 0) {
        info.scale_count = 1;
        info.scales = &quantization.scale;
        info.zero_points = &quantization.zeroPoint;
    }
    return info;
}

} // namespace

} // namespace nnpipe::backend::tflite

const NnpipeBackend *nnpipe_backend()
{
    return nnpipe::backend::tableFor<nnpipe::backend::tflite::Session>();
}
