#include "model/model.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "config/keys.h"
#include "core/text.h"
#include "decode/recognition.h"
#include "model/extra_inputs.h"
#include "model/output_steps.h"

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
    std::memcpy(copy.storage->data(), tensor.storage->data(), tensor.info.bytes());
    copy.storage->setStamp(0);
    return copy;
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
                Fault::NotFound,
                "{}: the model keeps its weights in '{}', which is not beside it. Copy that "
                "file too.",
                file.string(), name);
    }
    return facts;
}

std::shared_ptr<const Model> Model::load(const Description &given, const Installation &installation)
{
    return open(findModel(*given.model, installation), given.inference, installation);
}

std::shared_ptr<const Model> Model::open(ModelSource source, const InferenceSettings &settings,
                                         const Installation &installation)
{
    source.description = layered({.inference = settings}, source.description);
    /* A misspelt decoder should not wait for the first frame. */
    namedFamily(source.description.postprocess);

    const std::optional<Graph> graph = readGraph(source.file);
    std::shared_ptr<const Model> model;
    selectBackend(factsOf(source.file, graph), source.description.inference, installation,
                  [&](Selection selection) {
                      model = std::make_shared<const Model>(source, graph, std::move(selection));
                  });
    return model;
}

Model::Model(ModelSource source, const std::optional<Graph> &graph, Selection selection)
    : source_(std::move(source)), session_(std::move(selection.session)),
      missingBackends_(std::move(selection.missing)), fellBack_(selection.fellBack)
{
    const InferenceSettings &settings = description().inference;
    embedded_ = readEmbedded(file(), graph);
    std::ranges::copy(selection.warnings, std::back_inserter(source_.warnings));
    std::ranges::copy(embedded_.warnings, std::back_inserter(source_.warnings));
    ports_ = Ports::settle(file(), session_->info(), graph, settings);
    extras_ = planExtraInputs(file(), ports_, embedded_.hints, settings.extraInputs);

    /* Warm up before the source starts, where the model leaves nnpreproc no choice of shape. */
    const InputShape shape = inputShape({});
    if (shape.size.width > 0 && shape.size.height > 0 && shape.channels > 0)
        blankOutputs(shape);
}

std::string Model::describeRuntime() const
{
    return fmt::format("{} runs on {}.{}", file().string(), session_->info().describe(),
                       missingBackends_.empty()
                           ? ""
                           : fmt::format(" Not usable here: {}; 'nnpipe doctor' says why.",
                                         join(missingBackends_)));
}

PostprocessSettings Model::postprocessSettings(const PostprocessSettings &given) const
{
    return layered(layered({.postprocess = given}, description()), embedded_.description)
        .postprocess;
}

InputShape Model::inputShape(const Setting<Layout> &layout) const
{
    const auto planar = InputShape::of(input().shape, Layout::Nchw);
    const auto packed = InputShape::of(input().shape, Layout::Nhwc);
    if (!planar && !packed)
        throw Error(Fault::Model,
                    "{}: the input is {}, but wanted one picture with 1 or 3 channels, such as "
                    "1x3x224x224 or 1x224x224x3. Use an image model with a batch size of 1.",
                    file().string(), input().describe());

    const bool impliesPacked = packed && (!planar || packed->channels > planar->channels);
    Layout chosen = impliesPacked ? Layout::Nhwc : Layout::Nchw;
    for (const TensorSpec &spec : *description().inference.inputTensors)
        chosen = planar && packed ? spec.layout.value_or(chosen) : chosen;
    const auto &shape = layout.valueOr(chosen) == Layout::Nhwc ? packed : planar;
    if (!shape)
        throw Error(Fault::Settings, "{}: the input of {} is {}, which is {}. Remove 'layout'.",
                    layout.origin(), file().string(), input().describe(),
                    impliesPacked ? "nhwc" : "nchw");
    return *shape;
}

Tensor Model::allocateInput(const InputShape &shape) const
{
    TensorInfo info = input();
    info.shape = shape.tensorShape(info.shape.size());
    auto storage = session_->allocateInput(info.bytes());
    return {std::move(info), std::move(storage)};
}

/* The caller holds the mutex. */
Model::Shaped &Model::shaped(const InputShape &shape) const
{
    Shaped &kept = shaped_[shape.tensorShape(3)];
    for (size_t i = kept.extras.size(); i < extras_.size(); i++) {
        const TensorInfo &port = ports_.inputs[i < ports_.picture ? i : i + 1];
        kept.extras.push_back(copyInto(*session_, makeExtraInput(port, extras_[i], shape.size)));
    }
    return kept;
}

Tensors Model::runRaw(const Tensor &picture, const InputShape &shape,
                      const RunControl &control) const
{
    std::unique_lock lock(mutex_);
    Tensors inputs = shaped(shape).extras;
    lock.unlock();
    inputs.insert(inputs.begin() + static_cast<ptrdiff_t>(ports_.picture), picture);

    Tensors outputs = session_->run(inputs, control);
    const Setting<std::vector<TensorSpec>> &specs = description().inference.outputTensors;
    for (size_t i = 0; i < outputs.size(); i++) {
        const TensorInfo &port = ports_.outputs[i];
        TensorInfo &info = outputs[i].info;
        if (!specs->empty() && info.elements() != port.elements())
            throw Error(Fault::Settings, "{}: found {}, but {} gives {}. Give that shape.",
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
    return rearrange(std::move(raw), description().inference.outputTransform, pool_);
}

Tensors Model::run(const std::vector<float> &picture, const InputShape &shape) const
{
    const TensorInfo info = {input().name, input().type, shape.tensorShape(input().shape.size())};
    return prepare(runRaw(copyInto(*session_, Tensor::of(info, picture)), shape));
}

Tensors Model::blankOutputs(const InputShape &shape) const
{
    std::unique_lock lock(mutex_);
    Shaped &kept = shaped(shape);
    if (kept.blankOutputs.empty()) {
        lock.unlock();
        const Tensor blank = allocateInput(shape);
        std::memset(blank.storage->data(), 0, blank.info.bytes());
        blank.storage->setStamp(0);
        Tensors outputs = prepare(runRaw(blank, shape));
        lock.lock();
        kept.blankOutputs = std::move(outputs);
    }
    return kept.blankOutputs;
}

/* To a model that wants pixels up to 255, a picture from 0 to 1 is next to blank. */
std::optional<bool> Model::wantsBytePixels(const InputShape &shape) const
{
    constexpr double kNextToNothing = 0.2;
    std::unique_lock lock(mutex_);
    auto &known = shaped(shape).wantsBytePixels;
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

DecodeContext Model::decodeContext(const InputShape &shape, PostprocessSettings settings) const
{
    return {name(),
            file(),
            shape.size,
            shape.layout,
            std::move(settings),
            embedded_.hints,
            [this, shape] { return wantsBytePixels(shape); }};
}

} // namespace nnpipe
