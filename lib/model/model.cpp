#include "model/model.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/text.h"
#include "config/keys.h"
#include "decode/recognise/recognition.h"
#include "model/batch.h"
#include "model/extra_inputs.h"
#include "model/output_steps.h"
#include "runtime/backend_loader.h"
#include "runtime/probe.h"

namespace nnpipe {

namespace {

/* Soft patches of colour from 0 to `white`, in any layout. */
std::vector<float> testPattern(const InputShape &shape, float white)
{
    const size_t pixels = static_cast<size_t>(shape.size.width) * shape.size.height;
    const bool planar = shape.layout == Layout::Nchw;
    std::vector<float> values(pixels * shape.channels);
    for (size_t i = 0; i < values.size(); i++) {
        const size_t pixel = planar ? i % pixels : i / shape.channels;
        const size_t line = pixel / shape.size.width;
        const auto channel = static_cast<float>(planar ? i / pixels : i % shape.channels);
        const float across = std::sin(static_cast<float>(pixel % shape.size.width) / 11 + channel);
        values[i] = white * (0.5F + 0.5F * across * std::sin(static_cast<float>(line) / 17));
    }
    return values;
}

double distance(const Tensors &a, const Tensors &b)
{
    double sum = 0;
    for (size_t output = 0; output < a.size(); output++) {
        const std::vector<float> first = a[output].reals();
        const std::vector<float> second = b.at(output).reals();
        for (size_t i = 0; i < std::min(first.size(), second.size()); i++)
            sum += std::abs(first[i] - second[i]);
    }
    return sum;
}

Tensor copyInto(Session &session, const Tensor &tensor)
{
    Tensor copy{tensor.info, session.allocateInput(tensor.info.bytes())};
    std::memcpy(copy.memory->data(), tensor.memory->data(), tensor.info.bytes());
    copy.memory->setPaddingKey(0);
    return copy;
}

bool isUsable(const std::string &backend, const std::string &delegate,
              const Installation &installation)
{
    const std::map<std::string, Path> modules = findBackends(installation);
    return modules.contains(backend) &&
           std::ranges::any_of(probeBackend(backend, modules.at(backend), installation).delegates,
                               [&](const DelegateFinding &found) {
                                   return found.name == delegate && found.usable;
                               });
}

/* Takes the accelerated form of a model if the user names its delegate, or names none and has it.
 */
ModelSource forThisMachine(ModelSource source, const InferenceSettings &settings,
                           const Installation &installation)
{
    if (!source.accelerated)
        return source;
    const ModelSource::Accelerated fast = std::move(*source.accelerated);
    const InferenceSettings stated = layered({.inference = settings}, source.description).inference;
    const bool open = !stated.delegate && stated.backend.valueOr(fast.backend) == fast.backend;
    if (open ? isUsable(fast.backend, fast.delegate, installation)
             : toLower(*stated.delegate) == fast.delegate)
        return {source.name, fast.file, fast.description, source.warnings};
    if (open)
        source.warnings.push_back(fast.absence);
    return source;
}

} // namespace

ModelFacts factsOf(const Path &file, const std::optional<Graph> &graph)
{
    if (!graph)
        return {file};
    ModelFacts facts{file, true, graph->inputs, graph->outputs};
    for (const GraphNode &node : graph->nodes)
        facts.operators.insert(node.type);
    for (const std::string &name : graph->externalData) {
        if (!isFile(facts.externalData.emplace_back(file.parent_path() / name)))
            throw Error(
                ErrorKind::NotFound,
                "{}: the model keeps its weights in '{}', which is not beside it. Copy that "
                "file too.",
                file.string(), name);
    }
    return facts;
}

std::shared_ptr<const Model> Model::load(const Description &given, const Installation &installation)
{
    return open(resolve(findModel(*given.model, installation), given.inference, installation),
                installation);
}

ModelSource Model::resolve(ModelSource source, const InferenceSettings &settings,
                           const Installation &installation)
{
    source = forThisMachine(std::move(source), settings, installation);
    source.description = layered({.inference = settings}, source.description);
    /* A misspelt decoder should not wait for the first frame. */
    namedFamily(source.description.postprocess);
    return source;
}

std::shared_ptr<const Model> Model::open(const ModelSource &source,
                                         const Installation &installation,
                                         const std::stop_token &stop)
{
    const std::optional<Graph> graph = readGraph(source.file);
    ModelFacts facts = factsOf(source.file, graph);
    facts.credentials = source.credentials;
    std::shared_ptr<const Model> model;
    selectBackend(
        facts, source.description.inference, installation,
        [&](Selection selection) {
            model = std::make_shared<const Model>(source, graph, std::move(selection), stop);
        },
        stop);
    return model;
}

Model::Model(ModelSource source, const std::optional<Graph> &graph, Selection selection,
             const std::stop_token &stop)
    : source_(std::move(source)), loaded_(std::make_shared<Loaded>())
{
    const InferenceSettings &settings = description().inference;
    loaded_->session = std::move(selection.session);
    loaded_->missingBackends = std::move(selection.missing);
    loaded_->fellBack = selection.fellBack;
    loaded_->embedded = readEmbedded(file(), graph);
    loaded_->warnings = std::move(selection.warnings);
    std::ranges::copy(embedded().warnings, std::back_inserter(loaded_->warnings));
    std::ranges::copy(loaded_->warnings, std::back_inserter(source_.warnings));
    loaded_->ports = Ports::settle(file(), session().info(), graph, settings);
    loaded_->extras = planExtraInputs(file(), ports(), embedded().hints, settings.extraInputs);

    /* Warm up before the source starts, where the model leaves nnpreproc no choice of shape. */
    const InputShape shape = inputShape({});
    if (shape.size.width > 0 && shape.size.height > 0 && shape.channels > 0)
        blankOutputs(shape, stop);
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

    Tensors outputs = session().run(inputs, stop);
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

Tensors Model::blankOutputs(const InputShape &shape, const std::stop_token &stop) const
{
    std::unique_lock lock(loaded_->mutex);
    Shaped &kept = shaped(shape);
    if (kept.blankOutputs.empty()) {
        lock.unlock();
        const Tensor blank = allocateInput(shape);
        std::memset(blank.memory->data(), 0, blank.info.bytes());
        blank.memory->setPaddingKey(0);
        const auto began = std::chrono::steady_clock::now();
        Tensors outputs = prepare(runRaw(blank, shape, stop));
        const auto took = std::chrono::steady_clock::now() - began;
        lock.lock();
        kept.blankOutputs = std::move(outputs);
        kept.warmUpTime = took;
    }
    return kept.blankOutputs;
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
    const size_t wanted = settings.maxBatch ? *settings.maxBatch : usualBatchLimit(info);
    return ports().batch().value_or(info.maxBatch > 0 ? std::min<size_t>(wanted, info.maxBatch)
                                                      : wanted);
}

bool Model::takesBatches(const InputShape &shape, const std::stop_token &stop) const
{
    if (const std::optional<size_t> fixed = ports().batch())
        return *fixed > 1;
    std::unique_lock lock(loaded_->mutex);
    std::optional<bool> &known = shaped(shape).takesBatches;
    if (known)
        return *known;
    /* This stays if the trial costs the worker its life. */
    known = false;
    lock.unlock();
    try {
        const bool agrees = batchAgrees(shape, stop);
        lock.lock();
        known = agrees;
        return agrees;
    } catch (const LostInference &lost) {
        lock.lock();
        if (lost.cause() == BackendError::Cause::Unavailable)
            known.reset();
        throw;
    }
}

bool Model::batchAgrees(const InputShape &shape, const std::stop_token &stop) const
{
    /* As a share of what the two pictures' outputs differ by. */
    constexpr double kRounding = 0.1;
    std::vector<float> pattern = testPattern(shape, isInteger(input().type) ? 127 : 1);
    Tensors pictures = {inputOf(pattern, shape)};
    std::ranges::reverse(pattern);
    pictures.push_back(inputOf(pattern, shape));

    try {
        const std::vector<Tensors> together = runRaw(pictures, shape, stop);
        const std::array alone = {runRaw(pictures[0], shape, stop),
                                  runRaw(pictures[1], shape, stop)};
        const double allowed = kRounding * distance(alone[0], alone[1]);
        return std::ranges::equal(together, alone, [&](const Tensors &a, const Tensors &b) {
            return std::ranges::equal(a, b, {}, &Tensor::info, &Tensor::info) &&
                   distance(a, b) <= allowed;
        });
    } catch (const LostInference &) {
        throw;
    } catch (const Error &) {
        return false;
    }
}

/* To a model that wants pixels up to 255, a picture from 0 to 1 is next to blank. */
std::optional<bool> Model::wantsBytePixels(const InputShape &shape) const
{
    constexpr double kNextToNothing = 0.2;
    std::unique_lock lock(loaded_->mutex);
    auto &known = shaped(shape).wantsBytePixels;
    /* The size makes no difference, and a run in mid-stream could meet an outage. */
    for (const auto &[size, other] : loaded_->shaped)
        known = known ? known : other.wantsBytePixels;
    if (!known && !isInteger(input().type)) {
        lock.unlock();
        const Tensors blank = blankOutputs(shape);
        const double dim = distance(run(testPattern(shape, 1), shape), blank);
        const double bright = distance(run(testPattern(shape, 255), shape), blank);
        lock.lock();
        known.emplace(bright > 0 ? std::optional(dim < kNextToNothing * bright) : std::nullopt);
    }
    return known.value_or(std::nullopt);
}

DecodeContext Model::decodeContext(const InputShape &shape, DecodeSettings settings) const
{
    return {name(),
            file(),
            shape.size,
            shape.layout,
            std::move(settings),
            embedded().hints,
            [this, shape] { return wantsBytePixels(shape); }};
}

} // namespace nnpipe
