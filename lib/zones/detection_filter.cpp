#include "zones/detection_filter.h"

#include <utility>

#include "zones/polygon.h"

namespace nnpipe {

namespace {

struct FilterPass {
    const ClassLimits *limits;
    const FilterScope &scope;
    const FrameStamp &stamp;
    std::vector<std::pair<const ZoneSpec *, std::vector<Point>>> areas;
    std::vector<Detection> removed;

    bool allows(const Detection &one) const
    {
        const Category &category = one.category;
        if (!scope.model.empty() && category.model != scope.model)
            return true;
        if (limits &&
            (!limits->allowsSize(one, stamp.size) ||
             (scope.appliesThresholds && one.score < limits->thresholdFor(category, one.score))))
            return false;
        return std::ranges::none_of(areas, [&](const auto &area) {
            const auto &[spec, corners] = area;
            const Point anchor =
                anchorOf(one.box, spec->anchor, stamp.display.orientation, stamp.size);
            return depthIn(corners, anchor) >= 0 &&
                   spec->classes.matches(category.classId, category.label);
        });
    }

    void filter(std::vector<Detection> &list)
    {
        const auto refused =
            std::ranges::stable_partition(list, [&](const Detection &one) { return allows(one); });
        std::ranges::move(refused, std::back_inserter(removed));
        list.erase(refused.begin(), refused.end());
    }

    void filter(Predictions &predictions)
    {
        if (!predictions.detections)
            return;
        std::vector<Detection> &detections = *predictions.detections;
        const size_t reported = detections.size();
        filter(detections);
        filter(predictions.overLimit);
        predictions.refill(reported);
        for (Detection &parent : detections) {
            if (scope.model.empty() || !parent.children || !parent.children->detections)
                continue;
            auto children = std::make_shared<Predictions>(*parent.children);
            filter(*children);
            parent.children = std::move(children);
        }
    }
};

} // namespace

std::vector<Detection> filterDetections(const FilterSettings &settings, const FilterScope &scope,
                                        const FrameStamp &stamp, PointLayouts &layouts,
                                        Predictions &predictions)
{
    FilterPass pass = {settings.limits->get(), scope, stamp};
    for (size_t i = 0; *settings.ignore && i < (*settings.ignore)->list.size(); i++) {
        const ZoneSpec &spec = (*settings.ignore)->list[i];
        pass.areas.emplace_back(&spec, layouts.layOut(spec.name, spec.points, stamp.size));
    }
    pass.filter(predictions);
    return std::move(pass.removed);
}

} // namespace nnpipe
