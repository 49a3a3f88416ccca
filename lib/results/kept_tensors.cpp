#include "results/kept_tensors.h"

#include "core/picture_tensor.h"

namespace nnpipe {

namespace {

std::vector<RawOutput> tensorsOf(const Inference &inference, const Transform &transform)
{
    std::vector<RawOutput> tensors;
    for (const Tensor &tensor :
         inference.outputs.empty() ? Tensors{inference.input} : inference.outputs)
        tensors.push_back({inference.model->name(), tensor,
                           transform.apply(inference.mapping.extent()),
                           transform.apply(Box::of(inference.mapping.source))});
    return tensors;
}

bool keepInside(uint64_t parent, std::vector<RawOutput> &tensors, Predictions &predictions)
{
    if (!predictions.detections)
        return false;
    for (Detection &detection : *predictions.detections) {
        Predictions children = detection.children ? *detection.children : Predictions();
        if (detection.objectId == parent)
            children.add({.keptTensors = std::move(tensors)});
        else if (!keepInside(parent, tensors, children))
            continue;
        detection.children = std::make_shared<const Predictions>(std::move(children));
        return true;
    }
    return false;
}

} // namespace

void keepTensors(const InferenceMetaData &metaData, const Transform &toPredictions,
                 Predictions &predictions, PictureTensors pictures)
{
    const InferenceRequest *request = &metaData.own;
    if (request->crops.empty() && !metaData.late.empty() &&
        request->stamp.continues(metaData.late.back().stamp))
        request = &metaData.late.back();
    for (const Crop &crop : request->crops) {
        std::vector<RawOutput> tensors = tensorsOf(crop.inference, toPredictions);
        if (pictures == PictureTensors::Withhold)
            std::erase_if(tensors, [&](const RawOutput &one) {
                return crop.inference.outputs.empty() || mayBePicture(one.tensor.info);
            });
        if (request->cropMode == CropMode::Regions)
            keepInside(crop.parent, tensors, predictions);
        else
            predictions.add({.keptTensors = std::move(tensors)});
    }
}

} // namespace nnpipe
