#include "stream/inspection.h"

#include <algorithm>

#include "stream/region_picker.h"

namespace nnpipe {

namespace {

using Objects = std::vector<Inspection::Object>;

Inspection::Object objectOf(const Detection &detection, bool weak)
{
    return {detection.category.classId, detection.category.label, detection.box, detection.identity,
            weak};
}

void addApplications(const Findings &findings, Objects &objects)
{
    if (!findings.detections)
        return;
    for (const Detection &detection : *findings.detections) {
        if (detection.category.model == kApplicationModel)
            objects.push_back(objectOf(detection, false));
        if (detection.inner)
            addApplications(*detection.inner, objects);
    }
}

void addExamined(const PlacedExamination &examined, Objects &objects)
{
    const Transform toFrame =
        Transform::between(Box::of(examined.examination->frame), examined.place);
    for (const Examination::Target &target : examined.examination->targets) {
        if (!target.inspection)
            continue;
        for (const Inspection::Object &object : target.inspection->objects)
            objects.emplace_back(object).box = toFrame.apply(object.box);
    }
}

} // namespace

float blurThreshold(const Postprocessor &postprocessor)
{
    return std::min({postprocessor.threshold(), postprocessor.modelThreshold(),
                     postprocessor.family().threshold});
}

std::shared_ptr<const Inspection> inspectionOf(std::shared_ptr<const void> frameToken,
                                               std::span<const Crop> crops,
                                               const Findings &findings, float threshold)
{
    auto inspection = std::make_shared<Inspection>();
    inspection->frameToken = std::move(frameToken);
    for (const Crop &crop : crops)
        inspection->seen.push_back(Box::of(crop.inference.geometry.source));

    Objects &objects = inspection->objects;
    for (size_t i = 0; findings.detections && i < findings.detections->size(); i++)
        objects.push_back(objectOf((*findings.detections)[i], false));
    for (const Detection &detection : findings.overLimit)
        objects.push_back(objectOf(detection, false));
    for (const Detection &detection : findings.excluded) {
        if (detection.score >= kWeakestForBlur * threshold)
            objects.push_back(objectOf(detection, detection.score < threshold));
    }
    return inspection;
}

void excludeWeak(Findings &findings, float threshold)
{
    const auto exclude = [&](std::vector<Detection> &list) {
        const auto weak = std::ranges::stable_partition(
            list, [&](const Detection &detection) { return detection.score >= threshold; });
        std::ranges::move(weak, std::back_inserter(findings.excluded));
        list.erase(weak.begin(), weak.end());
    };
    if (findings.detections)
        exclude(*findings.detections);
    exclude(findings.overLimit);
}

std::vector<Examination::Target> regionTargets(const Results &earlier, const SearchScope &scope)
{
    Objects parents;
    addApplications(earlier, parents);
    for (const PlacedExamination &examined : earlier.examinations)
        addExamined(examined, parents);

    const Box area = scope.area.value_or(Box::of(earlier.frame));
    const PreprocessSettings cut = {.regionMargin = {scope.regionMargin, {}},
                                    .regionSquare = {scope.regionSquare, {}}};
    std::vector<Examination::Target> targets;
    for (const Inspection::Object &parent : parents) {
        const Point centre = parent.box.centre();
        const bool inArea = centre.x >= area.x1 && centre.x <= area.x2 && centre.y >= area.y1 &&
                            centre.y <= area.y2;
        if ((inArea || !scope.area) && scope.regions &&
            scope.regions->matches(parent.classId, parent.label))
            targets.push_back({Box::of(regionAround(parent.box, cut, earlier.frame)), nullptr,
                               parent.box, parent.identity, parent.weak});
    }
    return targets;
}

} // namespace nnpipe
