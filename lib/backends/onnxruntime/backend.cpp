/* Runs ONNX models on ONNX Runtime. */

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <vector>

#include "backends/common/adapter.h"
#include "backends/onnxruntime/api.h"
#include "backends/onnxruntime/loaded_model.h"

namespace nnpipe::backend::ort {

namespace {

/* By NnpipeType. */
constexpr std::array kElementTypes = {ElementType(), kFloat32, kFloat16, kFloat64, kUInt8, kInt8,
                                      kInt16,        kInt32,   kInt64,   kUInt16,  kBool};

NnpipeShape shapeOf(const OrtTensorTypeAndShapeInfo *tensor)
{
    size_t rank = 0;
    check(api().GetDimensionsCount(tensor, &rank));
    checkRank(rank);
    NnpipeShape shape = {static_cast<uint32_t>(rank)};
    check(api().GetDimensions(tensor, shape.dims, rank));
    return shape;
}

bool isFixed(const NnpipeShape &shape)
{
    /* A tensor of unknown rank reads as rank 0. */
    return shape.rank > 0 &&
           std::all_of(shape.dims, shape.dims + shape.rank, [](int64_t size) { return size > 0; });
}

/* A model's inputs, or its outputs. */
struct Ports {
    std::deque<std::string> storage;
    std::vector<const char *> names;
    std::vector<NnpipeTensorInfo> tensors;

    void read(const OrtSession *session, decltype(Api::SessionGetInputCount) getCount,
              decltype(Api::SessionGetInputName) getName,
              decltype(Api::SessionGetInputTypeInfo) getType)
    {
        OrtAllocator *allocator = nullptr;
        check(api().GetAllocatorWithDefaultOptions(&allocator));
        size_t count = 0;
        check(getCount(session, &count));

        for (size_t i = 0; i < count; i++) {
            char *name = nullptr;
            check(getName(session, i, allocator, &name));
            names.push_back(storage.emplace_back(name).c_str());
            check(api().AllocatorFree(allocator, name));

            NnpipeTensorInfo &info = tensors.emplace_back();
            info.name = names.back();
            const auto type = create(api().ReleaseTypeInfo, getType, session, i);
            const OrtTensorTypeAndShapeInfo *tensor = nullptr;
            check(api().CastTypeInfoToTensorInfo(type.get(), &tensor));
            if (!tensor)
                continue;

            ElementType element = {};
            check(api().GetTensorElementType(tensor, &element));
            const auto *known = std::find(kElementTypes.begin(), kElementTypes.end(), element);
            if (known != kElementTypes.end())
                info.type = static_cast<NnpipeType>(known - kElementTypes.begin());
            info.shape = shapeOf(tensor);
        }
    }
};

class Session
{
public:
    explicit Session(const NnpipeOpenParams &params);

    static void probe(const NnpipeProbe &probe);
    void describe(NnpipeSessionInfo &info) const;
    void run(const NnpipeRun &run);

private:
    Owned<OrtValue> wrap(void *data, NnpipeType type, const NnpipeShape &shape) const;
    NnpipeShape copyOut(const NnpipeRun &run, size_t index, OrtValue *value) const;

    LoadedModel model_;
    Owned<OrtMemoryInfo> memory_;
    Owned<OrtRunOptions> runOptions_;
    Ports inputs_;
    Ports outputs_;
    /*
     * Outputs that go straight into the host's memory. Files may declare a wrong shape, so that
     * starts once a run has confirmed it.
     */
    std::vector<bool> bound_;
};

Session::Session(const NnpipeOpenParams &params)
    : model_(params), memory_(create(api().ReleaseMemoryInfo, api().CreateCpuMemoryInfo,
                                     kDeviceAllocator, kDefaultMemory)),
      runOptions_(create(api().ReleaseRunOptions, api().CreateRunOptions))
{
    /* A run would inherit the session's level, which may be verbose. */
    check(api().RunOptionsSetRunLogSeverityLevel(runOptions_.get(), kLogError));

    const OrtSession *session = model_.session();
    inputs_.read(session, api().SessionGetInputCount, api().SessionGetInputName,
                 api().SessionGetInputTypeInfo);
    outputs_.read(session, api().SessionGetOutputCount, api().SessionGetOutputName,
                  api().SessionGetOutputTypeInfo);
    bound_.resize(outputs_.tensors.size());
}

void Session::probe(const NnpipeProbe &probe)
{
    probe.report_runtime(probe.host, api().version);
    probeBuiltIn(probe);
    probeTidl(probe);
}

void Session::describe(NnpipeSessionInfo &info) const
{
    model_.describe(info);
    info.inputs = inputs_.tensors.data();
    info.input_count = inputs_.tensors.size();
    info.outputs = outputs_.tensors.data();
    info.output_count = outputs_.tensors.size();
}

void Session::run(const NnpipeRun &run)
{
    std::vector<Owned<OrtValue>> values;
    values.reserve(run.input_count + bound_.size());
    std::vector<const OrtValue *> inputs;
    for (size_t i = 0; i < run.input_count; i++) {
        values.push_back(wrap(const_cast<void *>(run.inputs[i].data), inputs_.tensors.at(i).type,
                              run.inputs[i].shape));
        inputs.push_back(values.back().get());
    }

    std::vector<OrtValue *> outputs(bound_.size());
    for (size_t i = 0; i < outputs.size(); i++) {
        const NnpipeTensorInfo &tensor = outputs_.tensors[i];
        if (bound_[i]) {
            values.push_back(wrap(allocateOutput(run, i, tensor.shape), tensor.type, tensor.shape));
            outputs[i] = values.back().get();
        }
    }

    const LogCapture log(kLogWarning);
    const std::string reason =
        reasonOf(api().Run(model_.session(), runOptions_.get(), inputs_.names.data(), inputs.data(),
                           inputs.size(), outputs_.names.data(), outputs.size(), outputs.data()));
    for (size_t i = 0; i < outputs.size(); i++) {
        if (!bound_[i])
            values.emplace_back(outputs[i], api().ReleaseValue);
    }
    model_.checkRun(reason, log);

    const bool fixedInputs =
        std::all_of(inputs_.tensors.begin(), inputs_.tensors.end(),
                    [](const NnpipeTensorInfo &input) { return isFixed(input.shape); });
    for (size_t i = 0; i < outputs.size(); i++) {
        if (bound_[i])
            continue;
        const NnpipeShape found = copyOut(run, i, outputs[i]);
        const NnpipeShape &declared = outputs_.tensors[i].shape;
        bound_[i] = fixedInputs && isFixed(declared) &&
                    std::equal(found.dims, found.dims + found.rank, declared.dims,
                               declared.dims + declared.rank);
    }
}

Owned<OrtValue> Session::wrap(void *data, NnpipeType type, const NnpipeShape &shape) const
{
    return create(api().ReleaseValue, api().CreateTensorWithDataAsOrtValue, memory_.get(), data,
                  bytesOf(type, shape), static_cast<const int64_t *>(shape.dims),
                  size_t{shape.rank}, kElementTypes.at(type));
}

NnpipeShape Session::copyOut(const NnpipeRun &run, size_t index, OrtValue *value) const
{
    const NnpipeShape shape = shapeOf(
        create(api().ReleaseTensorTypeAndShapeInfo, api().GetTensorTypeAndShape, value).get());
    void *destination = allocateOutput(run, index, shape);
    if (const size_t bytes = bytesOf(outputs_.tensors[index].type, shape)) {
        void *source = nullptr;
        check(api().GetTensorMutableData(value, &source));
        std::memcpy(destination, source, bytes);
    }
    return shape;
}

} // namespace

} // namespace nnpipe::backend::ort

const NnpipeBackend *nnpipe_backend()
{
    return nnpipe::backend::tableFor<nnpipe::backend::ort::Session>();
}
