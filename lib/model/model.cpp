#include "model/model.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "config/keys.h"
#include "core/user_code.h"
#include "decode/recognise/recognition.h"
#include "model/batch.h"
#include "model/decoder_settings.h"
#include "model/extra_inputs.h"
#include "model/output_steps.h"

namespace nnpipe {

namespace {

Tensor copyInto(Session &session, const Tensor &tensor)
{
    Tensor copy{tensor.info, session.allocateInput(tensor.info.bytes())};
    std::memcpy(copy.memory->data(), tensor.memory->data(), tensor.info.bytes());
    copy.memory->setPaddingKey(0);
    return copy;
}

constexpr const char *kFromBackend = "the backend's own suppression";

void describeDetections(Embedded &embedded)
{
    const std::string origin = kFromBackend;
    /* This drops no box, until the user asks for a stricter iou. */
    embedded.set("suppression", "per-class", origin);
    embedded.set("iou", "1", origin);
    embedded.set("decoder", "end-to-end", origin);
    embedded.set("box-format", "xyxy", origin);
    embedded.set("box-units", "pixels", origin);
}

} // namespace

Model::Model(ModelSource source, const std::optional<Graph> &graph, Selection selection,
             const std::stop_token &stop)
    : source_(std::move(source)), loaded_(std::make_shared<Loaded>())
{
    const InferenceSettings &settings = description().inference;
    loaded_->session = std::move(selection.session);
    loaded_->missingBackends = std::move(selection.missing);
    loaded_->fellBack = selection.fellBack;
    loaded_->recompilesForBatch = selection.recompilesForBatch;
    loaded_->embedded = readEmbedded(file(), graph);
    if (session().info().givesDetections)
        describeDetections(loaded_->embedded);
    loaded_->warnings = std::move(selection.warnings);
    std::ranges::copy(embedded().warnings, std::back_inserter(loaded_->warnings));
    std::ranges::copy(loaded_->warnings, std::back_inserter(source_.warnings));
    loaded_->ports = Ports::settle(file(), session().info(), graph, settings);
    loaded_->extras = planExtraInputs(file(), ports(), embedded().hints, settings.extraInputs);

    /* Warm up before the source starts, where the model leaves nnpreproc no choice of shape. */
    const InputShape shape = inputShape({});
    if (shape.size.width > 0 && shape.size.height > 0 && shape.channels > 0)
        trialOutputs(shape, stop);
}

Model::Model(ModelSource source, const Model &loaded)
    : source_(std::move(source)), loaded_(loaded.loaded_)
{
    std::ranges::copy(loaded_->warnings, std::back_inserter(source_.warnings));
}

std::string Model::describeRuntime() const
{
    return fmt::format("{} runs on {}.{}", file().string(), session().info().describe(),
                       loaded_->missingBackends.empty()
                           ? ""
                           : fmt::format(" Not usable here: {}; 'nnpipe doctor' says why.",
                                         join(loaded_->missingBackends)));
}

size_t Model::concurrency() const
{
    return size_t{session().info().maxInFlight} * description().inference.instances.valueOr(1);
}

void Model::keepDetectionsFor(const PostprocessSettings &settings, float usualThreshold) const
{
    /* Tracking and `blur` also take detections that are this far below their thresholds. */
    constexpr float kWeakestShare = 1 / 3.0F;
    if (!session().info().givesDetections)
        return;
    const float score = kWeakestShare * std::min({usualThreshold, settings.threshold.valueOr(1),
                                                  postprocessSettings({}).threshold.valueOr(1),
                                                  settings.trackThreshold.valueOr(1),
                                                  settings.blurThreshold.valueOr(1)});
    const float iou = settings.iou && settings.iou.origin() != kFromBackend ? *settings.iou : -1;
    const std::lock_guard lock(loaded_->mutex);
    Thresholds &kept = loaded_->thresholds;
    kept = {kept.score < 0 ? score : std::min(kept.score, score), std::max(kept.iou, iou)};
}

PostprocessSettings Model::postprocessSettings(const PostprocessSettings &given) const
{
    return layered(layered({.postprocess = given}, description()), embedded().description)
        .postprocess;
}

InputShape Model::inputShape(const Setting<Layout> &layout) const
{
    const auto planar = InputShape::of(input().shape, Layout::Nchw);
    const auto packed = InputShape::of(input().shape, Layout::Nhwc);
    if (!planar && !packed)
        throw Error(ErrorKind::Model,
                    "{}: the input is {}, but wanted one picture with 1 or 3 channels, such as "
                    "1x3x224x224 or 1x224x224x3. Use an image model.",
                    file().string(), input().describe());

    const bool impliesPacked = packed && (!planar || packed->channels > planar->channels);
    Layout chosen = impliesPacked ? Layout::Nhwc : Layout::Nchw;
    for (const TensorSpec &spec : *description().inference.inputTensors)
        chosen = planar && packed ? spec.layout.value_or(chosen) : chosen;
    const auto &shape = layout.valueOr(chosen) == Layout::Nhwc ? packed : planar;
    if (!shape)
        throw Error(ErrorKind::Settings, "{}: the input of {} is {}, which is {}. Remove 'layout'.",
                    layout.origin(), file().string(), input().describe(),
                    impliesPacked ? "nhwc" : "nchw");
    return *shape;
}

Tensor Model::allocateInput(const InputShape &shape) const
{
    TensorInfo info = input();
    info.shape = shape.tensorShape(info.shape.size());
    auto memory = session().allocateInput(info.bytes());
    return {std::move(info), std::move(memory)};
}

/* The caller holds the mutex. */
Model::Shaped &Model::shaped(const InputShape &shape) const
{
    return loaded_->shaped[shape.tensorShape(3)];
}

Tensors Model::extrasFor(const InputShape &shape, size_t batch) const
{
    const std::lock_guard lock(loaded_->mutex);
    Tensors &kept = shaped(shape).extras[batch];
    for (size_t i = kept.size(); i < loaded_->extras.size(); i++) {
        const TensorInfo &port = ports().inputs[i < ports().picture ? i : i + 1];
        kept.push_back(
            copyInto(session(), makeExtraInput(port, loaded_->extras[i], shape.size, batch)));
    }
    return kept;
}

Tensors Model::runRaw(const Tensor &picture, const InputShape &shape,
                      const std::stop_token &stop) const
{
    return std::move(runRaw({&picture, 1}, shape, stop).front());
}

std::vector<Tensors> Model::runRaw(std::span<const Tensor> pictures, const InputShape &shape,
                                   const std::stop_token &stop) const
{
    const size_t batch = ports().batch().value_or(pictures.size());
    if (batch == 1)
        return {runStacked(pictures.front(), shape, 1, stop)};

    /* One block serves for every size of batch, since pages that are never touched cost nothing. */
    const size_t room = std::max(batch, batchLimit(shape)) * pictures.front().info.bytes();
    const Tensors outputs =
        runStacked(stack(pictures, batch, session().allocateInput(room)), shape, batch, stop);
    std::optional<std::vector<Tensors>> each = unstack(outputs, batch, pictures.size());
    if (!each)
        throw Error(ErrorKind::Model,
                    "{}: the input is a batch of {}, but the outputs are not: {}. Export the model "
                    "with a batch size of 1.",
                    file().string(), batch, describe(outputs));
    return std::move(*each);
}

Tensors Model::runStacked(const Tensor &pictures, const InputShape &shape, size_t batch,
                          const std::stop_token &stop) const
{
    Tensors inputs = extrasFor(shape, batch);
    inputs.insert(inputs.begin() + static_cast<ptrdiff_t>(ports().picture), pictures);

    std::unique_lock lock(loaded_->mutex);
    const Thresholds thresholds = loaded_->thresholds;
    lock.unlock();
    Tensors outputs = session().run(inputs, thresholds, stop);
    const Setting<std::vector<TensorSpec>> &specs = description().inference.outputTensors;
    for (size_t i = 0; i < outputs.size(); i++) {
        const TensorInfo &port = ports().outputs[i];
        TensorInfo &info = outputs[i].info;
        if (!specs->empty() && info.elements() != port.elements())
            throw Error(ErrorKind::Settings, "{}: found {}, but {} gives {}. Give that shape.",
                        specs.origin(), (*specs)[i].text, file().string(), info.describe());
        if (!specs->empty())
            info.shape = port.shape;
        info.quantization = port.quantization;
        info.channels = port.channels;
    }
    return outputs;
}

Tensors Model::prepare(Tensors raw) const
{
    return rearrange(std::move(raw), description().inference.outputTransform, loaded_->pool);
}

Tensor Model::inputOf(const std::vector<float> &picture, const InputShape &shape) const
{
    const TensorInfo info = {input().name, input().type, shape.tensorShape(input().shape.size())};
    return copyInto(session(), Tensor::of(info, picture));
}

Tensors Model::run(const std::vector<float> &picture, const InputShape &shape) const
{
    return prepare(runRaw(inputOf(picture, shape), shape));
}

std::chrono::nanoseconds Model::warmUpTime(const InputShape &shape) const
{
    const std::lock_guard lock(loaded_->mutex);
    return shaped(shape).warmUpTime;
}

size_t Model::batchLimit(const InputShape &shape) const
{
    const InferenceSettings &settings = description().inference;
    const std::lock_guard lock(loaded_->mutex);
    /* Stated shapes of outputs are those of one picture. */
    if (!ports().batch() && (settings.outputTensors || !shaped(shape).takesBatches.value_or(true)))
        return 1;
    const SessionInfo &info = session().info();
    const size_t usual = loaded_->recompilesForBatch ? 1 : usualBatchLimit(info);
    const size_t wanted = settings.maxBatch ? *settings.maxBatch : usual;
    return ports().batch().value_or(info.maxBatch > 0 ? std::min<size_t>(wanted, info.maxBatch)
                                                      : wanted);
}

std::shared_ptr<const FamilyMatch> Model::family(const InputShape &shape,
                                                 const DecodeSettings &settings,
                                                 const std::stop_token &stop) const
{
    /* Each value that `iou` is given while playing adds one. */
    constexpr size_t kMostMatches = 8;
    const Tensors outputs = trialOutputs(shape, stop);
    DecodeSettings read = settingsForRecognition(settings);
    std::unique_lock lock(loaded_->mutex);
    std::list<Recognised> &known = shaped(shape).families;
    if (const auto found = std::ranges::find(known, read, &Recognised::settings);
        found != known.end())
        return found->match;

    /* Recognition may run the model. */
    lock.unlock();
    std::vector<FamilyMatch> best = bestMatches(decodeContext(shape, read), outputs);
    std::shared_ptr<const FamilyMatch> match =
        best.size() == 1 ? std::make_shared<const FamilyMatch>(std::move(best[0])) : nullptr;
    lock.lock();
    if (known.size() >= kMostMatches)
        known.pop_front();
    known.push_back({std::move(read), match});
    return match;
}

DecodeContext Model::decodeContext(const InputShape &shape, DecodeSettings settings) const
{
    DecodeContext context = {name(),
                             file(),
                             shape.size,
                             shape.layout,
                             std::move(settings),
                             embedded().hints,
                             [this, shape] { return wantsBytePixels(shape); }};
    if (namesCodeFile(*context.settings.decoder))
        context.openUserDecoder = [this, own = context.settings] {
            return openUserDecoder(own, nullptr);
        };
    return context;
}

std::shared_ptr<UserDecoder>
Model::openUserDecoder(const DecodeSettings &settings,
                       std::shared_ptr<const CodeContext> context) const
{
    const CodeLaunch launch = {
        CodeFile::read(*settings.decoder, settings.decoder.origin()), *settings.python,
        settings.codeTimeout ? std::optional(*settings.codeTimeout) : std::nullopt,
        loaded_->installation, context ? std::move(context) : std::make_shared<CodeContext>()};
    return UserCodeModule::load(launch).openDecoder(launch);
}

} // namespace nnpipe
