#include "results/inference_record.h"

#include <algorithm>

#include "results/region_picker.h"

namespace nnpipe {

namespace {

using Objects = std::vector<InferenceRecord::Object>;

InferenceRecord::Object objectOf(const Detection &detection, bool weak)
{
    return {detection.category.classId, detection.category.label, detection.box, detection.objectId,
            weak};
}

void addApplications(const Predictions &predictions, Objects &objects)
{
    if (!predictions.detections)
        return;
    for (const Detection &detection : *predictions.detections) {
        if (detection.category.model == kApplicationModel)
            objects.push_back(objectOf(detection, false));
        if (detection.children)
            addApplications(*detection.children, objects);
    }
}

void addExamined(const PlacedCoverage &examined, Objects &objects)
{
    const Transform toFrame = Transform::between(Box::of(examined.coverage->frame), examined.place);
    for (const DetectorCoverage::Target &target : examined.coverage->targets) {
        if (!target.record)
            continue;
        for (const InferenceRecord::Object &object : target.record->objects)
            objects.emplace_back(object).box = toFrame.apply(object.box);
    }
}

} // namespace

float blurThreshold(const Postprocessor &postprocessor)
{
    return std::min({postprocessor.threshold(), postprocessor.modelThreshold(),
                     postprocessor.family().threshold});
}

std::shared_ptr<const InferenceRecord> recordOf(std::shared_ptr<const void> frameToken,
                                                std::span<const Crop> crops,
                                                const Predictions &predictions, float threshold)
{
    auto record = std::make_shared<InferenceRecord>();
    record->frameToken = std::move(frameToken);
    for (const Crop &crop : crops)
        record->seen.push_back(Box::of(crop.inference.mapping.source));

    Objects &objects = record->objects;
    for (size_t i = 0; predictions.detections && i < predictions.detections->size(); i++)
        objects.push_back(objectOf((*predictions.detections)[i], false));
    for (const Detection &detection : predictions.overLimit)
        objects.push_back(objectOf(detection, false));
    for (const Detection &detection : predictions.excluded) {
        if (detection.score >= kWeakestForBlur * threshold)
            objects.push_back(objectOf(detection, detection.score < threshold));
    }
    return record;
}

void excludeWeak(Predictions &predictions, float threshold)
{
    const auto exclude = [&](std::vector<Detection> &list) {
        const auto weak = std::ranges::stable_partition(
            list, [&](const Detection &detection) { return detection.score >= threshold; });
        std::ranges::move(weak, std::back_inserter(predictions.excluded));
        list.erase(weak.begin(), weak.end());
    };
    if (predictions.detections)
        exclude(*predictions.detections);
    exclude(predictions.overLimit);
}

std::vector<DetectorCoverage::Target> regionTargets(const FrameResults &earlier,
                                                    const SearchScope &scope)
{
    Objects parents;
    addApplications(earlier, parents);
    for (const PlacedCoverage &examined : earlier.coverages)
        addExamined(examined, parents);

    const Box area = scope.area.value_or(Box::of(earlier.frame));
    const PreprocessSettings cut = {.regionMargin = {scope.regionMargin, {}},
                                    .regionSquare = {scope.regionSquare, {}}};
    std::vector<DetectorCoverage::Target> targets;
    for (const InferenceRecord::Object &parent : parents) {
        if ((area.contains(parent.box.centre()) || !scope.area) && scope.regions &&
            scope.regions->matches(parent.classId, parent.label))
            targets.push_back({Box::of(regionAround(parent.box, cut, earlier.frame)), nullptr,
                               parent.box, parent.objectId, parent.weak});
    }
    return targets;
}

} // namespace nnpipe
