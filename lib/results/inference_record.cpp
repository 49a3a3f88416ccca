#include "results/inference_record.h"

#include <algorithm>
#include <array>
#include <bit>

#include "results/prediction_feed.h"
#include "results/region_picker.h"

namespace nnpipe {

namespace {

using Objects = std::vector<InferenceRecord::Object>;

InferenceRecord::Object objectOf(const Detection &detection, bool weak)
{
    return {detection.category.classId, detection.category.label, detection.box, detection.objectId,
            weak};
}

/* A class and the bits of a box, which can be sorted whatever numbers the model gave. */
using ObjectKey = std::pair<int, std::array<uint32_t, 4>>;

ObjectKey keyOf(const InferenceRecord::Object &object)
{
    return {object.classId, std::bit_cast<std::array<uint32_t, 4>>(object.box)};
}

void addApplications(const Predictions &predictions, Objects &objects)
{
    if (!predictions.detections)
        return;
    for (const Detection &detection : *predictions.detections) {
        if (detection.category.model == kApplicationModel || detection.edit != Edit::None)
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
                     postprocessor.family().threshold,
                     postprocessor.settings().blurThreshold.valueOr(1)});
}

float weakestToDecode(const Postprocessor &postprocessor, bool blurs)
{
    return std::min(postprocessor.lowestThreshold(),
                    blurs ? kWeakestForBlur * blurThreshold(postprocessor) : 1);
}

std::shared_ptr<InferenceRecord> recordOf(std::shared_ptr<const void> frameToken,
                                          std::span<const Crop> crops,
                                          const Predictions &predictions, float threshold)
{
    auto record = std::make_shared<InferenceRecord>();
    record->frameToken = std::move(frameToken);
    for (const Crop &crop : crops)
        record->seen.push_back(Box::of(crop.inference.mapping.source));

    const auto note = [&](const Detection &detection) {
        if (detection.score >= kWeakestForBlur * threshold)
            record->objects.push_back(objectOf(detection, detection.score < threshold));
    };
    std::ranges::for_each(predictions.excluded, note);
    forEachDetection(predictions, note);
    return record;
}

void noteReported(const Predictions &predictions, InferenceRecord &record)
{
    Objects objects;
    forEachDetection(predictions,
                     [&](const Detection &one) { objects.push_back(objectOf(one, false)); });

    std::vector<ObjectKey> reported(objects.size());
    std::ranges::transform(objects, reported.begin(), keyOf);
    std::ranges::sort(reported);
    for (InferenceRecord::Object &found : record.objects) {
        if (!std::ranges::binary_search(reported, keyOf(found)))
            objects.push_back(std::move(found));
    }
    record.objects = std::move(objects);
}

void excludeWeak(Predictions &predictions,
                 const std::function<float(const Category &)> &thresholdFor)
{
    const auto exclude = [&](std::vector<Detection> &list) {
        const auto weak = std::ranges::stable_partition(list, [&](const Detection &detection) {
            return detection.score >= thresholdFor(detection.category);
        });
        std::ranges::move(weak, std::back_inserter(predictions.excluded));
        list.erase(weak.begin(), weak.end());
    };
    if (!predictions.detections)
        return;
    const size_t reported = predictions.detections->size();
    exclude(*predictions.detections);
    exclude(predictions.overLimit);
    predictions.refill(reported);
}

std::vector<DetectorCoverage::Target> regionTargets(const FrameResults &earlier,
                                                    const SearchScope &scope, double pixelAspect)
{
    Objects parents;
    addApplications(earlier, parents);
    for (const PlacedCoverage &examined : earlier.coverages)
        addExamined(examined, parents);

    const Box area = scope.area.value_or(Box::of(earlier.frame));
    const CropSettings cut = {.regionMargin = {scope.regionMargin, {}},
                              .regionSquare = {scope.regionSquare, {}}};
    std::vector<DetectorCoverage::Target> targets;
    for (const InferenceRecord::Object &parent : parents) {
        if (!scope.regions || !scope.regions->matches(parent.classId, parent.label))
            continue;
        const Box region = Box::of(regionAround(parent.box, cut, earlier.frame, pixelAspect));
        /* The model runs only on those with their centre in the area. Others may reach into it. */
        const bool isChosen = !scope.area || area.contains(parent.box.centre());
        if (isChosen || !region.intersected(area).empty())
            targets.push_back({isChosen ? region : region.intersected(area), nullptr, parent.box,
                               parent.objectId, parent.weak});
    }
    return targets;
}

} // namespace nnpipe
