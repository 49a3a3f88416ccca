#include "gst/api/tree.h"

#include <algorithm>
#include <utility>

namespace nnpipe::api {

namespace {

Predictions predictionsOf(const NnpipeResults &node)
{
    Predictions predictions = node.predictions;
    for (const NnpipeDetection *child : node.detections) {
        if (!predictions.detections)
            predictions.detections.emplace();
        Detection &detection = predictions.detections->emplace_back(child->detection);
        Predictions children = predictionsOf(*child->children);
        if (detection.children || children.detections || children.classifications)
            detection.children = std::make_shared<const Predictions>(std::move(children));
    }
    return predictions;
}

} // namespace

NnpipeResults *Tree::plant(FrameResults results) noexcept
{
    std::unique_ptr<Tree> tree(new Tree); // NOLINT(bugprone-unhandled-exception-at-new)
    Predictions predictions = std::exchange(static_cast<Predictions &>(results), {});
    tree->frame_ = std::move(results);
    return tree.release()->grow(std::move(predictions), nullptr);
}

void Tree::unref() noexcept
{
    if (--references_ == 0)
        delete this;
}

FrameResults Tree::harvest() const noexcept
{
    FrameResults results = frame_;
    static_cast<Predictions &>(results) = predictionsOf(results_.front());
    return results;
}

NnpipeDetection *Tree::add(NnpipeResults &to, Detection detection) noexcept
{
    frame_.external = true;
    const auto place = std::ranges::find_if(to.detections, [&](const NnpipeDetection *other) {
        return other->detection.score < detection.score;
    });
    return *to.detections.insert(place, grow(std::move(detection), to.parent));
}

void Tree::add(NnpipeResults &to, Classification classification) noexcept
{
    const auto place = std::ranges::find_if(to.classifications, [&](const NnpipeCategory *other) {
        return other->score < classification.score;
    });
    to.classifications.insert(
        place, &categories_.emplace_back(this, classification.category, classification.score));
    to.predictions.add({.classifications = std::vector{std::move(classification)}});
}

void Tree::setMask(NnpipeDetection &node, std::shared_ptr<const ClassMap> mask) noexcept
{
    node.mask = arrayOf(mask);
    node.detection.mask = std::move(mask);
    node.detection.polygons.clear();
}

NnpipeResults *Tree::grow(Predictions predictions, NnpipeDetection *parent)
{
    NnpipeResults &node = results_.emplace_back(this, parent, std::move(predictions));
    Predictions &own = node.predictions;
    if (own.detections) {
        for (Detection &detection : std::exchange(*own.detections, {}))
            node.detections.push_back(grow(std::move(detection), parent));
    }
    for (const Classification &one : own.classifications.value_or(std::vector<Classification>()))
        node.classifications.push_back(&categories_.emplace_back(this, one.category, one.score));
    for (const Segment &one : own.segments.value_or(std::vector<Segment>()))
        node.segments.push_back(&categories_.emplace_back(this, one.category, one.share));
    for (const Text &one : own.texts.value_or(std::vector<Text>()))
        node.texts.push_back(&texts_.emplace_back(this, one));

    const auto list = [&](const auto &items, std::vector<NnpipeArray *> &nodes) {
        for (const auto &item : items)
            nodes.push_back(arrayOf(item));
    };
    list(own.classMaps, node.masks);
    list(own.depthMaps, node.depthMaps);
    list(own.embeddings, node.embeddings);
    list(own.tensors, node.tensors);
    list(own.keptTensors, node.tensors);
    return &node;
}

NnpipeDetection *Tree::grow(Detection detection, NnpipeDetection *parent)
{
    NnpipeDetection &node = detections_.emplace_back(this, parent, std::move(detection));
    const Detection &own = node.detection;
    node.children = grow(own.children ? *own.children : Predictions(), &node);
    if (own.mask)
        node.mask = arrayOf(own.mask);
    return &node;
}

NnpipeArray *Tree::arrayOf(const std::shared_ptr<const ClassMap> &map)
{
    return &arrays_.emplace_back(
        this, map->model, TensorInfo{"", DataType::UInt16, {map->size.height, map->size.width}},
        std::shared_ptr<const void>(map, map->ids.data()), map->extent, map->seen, map->background);
}

NnpipeArray *Tree::arrayOf(const std::shared_ptr<const DepthMap> &map)
{
    return &arrays_.emplace_back(
        this, map->model, TensorInfo{"", DataType::Float32, {map->size.height, map->size.width}},
        std::shared_ptr<const void>(map, map->values.data()), map->extent, map->seen);
}

NnpipeArray *Tree::arrayOf(const Embedding &embedding)
{
    const auto values = std::make_shared<const std::vector<float>>(embedding.values);
    return &arrays_.emplace_back(this, embedding.model,
                                 TensorInfo{"", DataType::Float32, {std::ssize(*values)}},
                                 std::shared_ptr<const void>(values, values->data()));
}

NnpipeArray *Tree::arrayOf(const RawOutput &output)
{
    const std::shared_ptr<TensorMemory> &memory = output.tensor.memory;
    return &arrays_.emplace_back(this, output.model, output.tensor.info,
                                 std::shared_ptr<const void>(memory, memory->data()), output.extent,
                                 output.seen);
}

} // namespace nnpipe::api
