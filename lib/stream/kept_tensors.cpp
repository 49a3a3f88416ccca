#include "stream/kept_tensors.h"

namespace nnpipe {

namespace {

std::vector<RawOutput> tensorsOf(const Inference &inference, const Transform &transform)
{
    std::vector<RawOutput> tensors;
    for (const Tensor &tensor :
         inference.outputs.empty() ? Tensors{inference.input} : inference.outputs)
        tensors.push_back({inference.model->name(), tensor,
                           transform.apply(inference.geometry.extent()),
                           transform.apply(Box::of(inference.geometry.source))});
    return tensors;
}

bool keepInside(uint64_t parent, std::vector<RawOutput> &tensors, Findings &findings)
{
    if (!findings.detections)
        return false;
    for (Detection &detection : *findings.detections) {
        Findings inner = detection.inner ? *detection.inner : Findings();
        if (detection.identity == parent)
            inner.add({.keptTensors = std::move(tensors)});
        else if (!keepInside(parent, tensors, inner))
            continue;
        detection.inner = std::make_shared<const Findings>(std::move(inner));
        return true;
    }
    return false;
}

} // namespace

void keepTensors(const FrameWork &work, const Transform &toFindings, Findings &findings)
{
    const Pass *pass = &work.own;
    if (pass->crops.empty() && !work.late.empty() && pass->stamp.continues(work.late.back().stamp))
        pass = &work.late.back();
    for (const Crop &crop : pass->crops) {
        std::vector<RawOutput> tensors = tensorsOf(crop.inference, toFindings);
        if (pass->coverage == Coverage::Regions)
            keepInside(crop.parent, tensors, findings);
        else
            findings.add({.keptTensors = std::move(tensors)});
    }
}

} // namespace nnpipe
