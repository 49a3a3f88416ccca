#include "results/region_picker.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace nnpipe {

Rect regionAround(const Box &box, const CropSettings &settings, Size frame, double pixelAspect)
{
    /* A square is one as it is shown. */
    const auto aspect = static_cast<float>(pixelAspect);
    const float longer = std::max(box.width() * aspect, box.height());
    const float reach = 0.5F + *settings.regionMargin;
    const float halfWidth = reach * (*settings.regionSquare ? longer / aspect : box.width());
    const float halfHeight = reach * (*settings.regionSquare ? longer : box.height());
    const Point centre = box.centre();
    const Box wanted = Box{centre.x - halfWidth, centre.y - halfHeight, centre.x + halfWidth,
                           centre.y + halfHeight}
                           .intersected(Box::of(frame));
    if (box.empty() || wanted.empty())
        return {};
    const auto nearest = [](float value) { return static_cast<int>(std::lround(value)); };
    const int left = nearest(wanted.x1);
    const int top = nearest(wanted.y1);
    return {left, top, nearest(wanted.x2) - left, nearest(wanted.y2) - top};
}

RegionPicker::RegionPicker(CropSettings settings, MessageCallback warn)
    : settings_(std::move(settings)), warn_(std::move(warn))
{
}

RegionPicker::Choice RegionPicker::choose(const FrameResults &earlier, const FrameStamp &stamp,
                                          const Rect &area)
{
    check(earlier);
    if (!stamp.continues(std::exchange(last_, stamp))) {
        visits_.clear();
        sampler_ = {};
    }
    std::erase_if(visits_, [](const auto &visit) { return visit.second.pendingToken.expired(); });

    std::vector<const Detection *> parents;
    collect(earlier, Box::of(area), parents);
    std::ranges::stable_sort(parents, std::greater(), &Detection::score);

    Choice picked;
    std::vector<Region> regions;
    for (const Detection *parent : parents) {
        const Rect rect =
            regionAround(parent->box, settings_, stamp.size, stamp.display.pixelAspect);
        if (rect.empty())
            continue;
        picked.subjects.push_back(parent->objectId);
        regions.push_back({parent->objectId, parent->box, rect, parent});
    }
    picked.due = dueAmong(std::move(regions), earlier, stamp);

    /* Where results are kept, the cap makes the tracks take turns. Otherwise the best win. */
    if (reuse() > StreamTime())
        std::ranges::stable_sort(picked.due, std::less(),
                                 [&](const Region &region) { return lastVisitOf(region); });
    if (settings_.maxRegions && std::ssize(picked.due) > *settings_.maxRegions)
        picked.due.resize(*settings_.maxRegions);
    return picked;
}

std::vector<RegionPicker::Region> RegionPicker::dueAmong(std::vector<Region> regions,
                                                         const FrameResults &earlier,
                                                         const FrameStamp &stamp)
{
    std::vector<AppearanceSampler::Subject> subjects;
    for (size_t i = 0; tracksByAppearance_ && i < regions.size(); i++)
        subjects.push_back({regions[i].parent, regions[i].parentBox, regions[i].detection->score});
    if (tracksByAppearance_ && earlier.detections)
        sampler_.choose(subjects, stamp.time, stamp.size);

    std::vector<Region> due;
    for (size_t i = 0; i < regions.size(); i++) {
        const StreamTime last = lastVisitOf(regions[i]);
        if (tracksByAppearance_)
            regions[i].visibility = subjects[i].visibility;
        if (leavesChoiceToSampler() ? subjects[i].due || last == StreamTime::min()
                                    : last <= stamp.time - reuse())
            due.push_back(regions[i]);
    }
    return due;
}

StreamTime RegionPicker::lastVisitOf(const Region &region) const
{
    const auto visit = visits_.find(region.parent);
    return visit == visits_.end() ? StreamTime::min() : visit->second.time;
}

StreamTime RegionPicker::reuse() const
{
    return leavesChoiceToSampler() ? AppearanceSampler::kLongestPause
                                   : std::chrono::milliseconds(*settings_.regionReuse);
}

std::shared_ptr<const void> RegionPicker::take(const Region &region, const FrameStamp &stamp)
{
    if (tracksByAppearance_)
        sampler_.take(region.parent, stamp.time);
    if (reuse() == StreamTime())
        return nullptr;
    auto pendingToken = std::make_shared<const char>();
    visits_[region.parent] = {stamp.time, pendingToken};
    return pendingToken;
}

void RegionPicker::check(const FrameResults &earlier)
{
    const bool detects = earlier.detections.has_value();
    if (earlier.status == Status::Skipped || earlier.status == Status::Failed ||
        (earlier.external && detects && earlier.detections->empty()) ||
        (checked_ && checked_->first == earlier.labelSets && checked_->second == detects))
        return;
    checked_ = {earlier.labelSets, detects};
    const std::string doubt = detects
                                  ? settings_.regions->unknownNameWarning(earlier.labelSets)
                                  : "no earlier model gives detections. Put a detector before it.";
    if (!doubt.empty() && !earlier.hasOwnLabels())
        warn_(fmt::format("{}: {}", settings_.regions.origin(), doubt));
    if (*settings_.regionReuse > 0 && !earlier.tracked)
        warn_(fmt::format(
            "{}: results are used again for a track, but nothing is tracked. Set "
            "track=true on the nnpostproc before it, or give your own regions track ids.",
            settings_.regionReuse.origin()));
}

void RegionPicker::collect(const Predictions &predictions, const Box &area,
                           std::vector<const Detection *> &found) const
{
    if (!predictions.detections)
        return;
    for (const Detection &detection : *predictions.detections) {
        const Box &box = detection.box;
        if (settings_.regions->matches(detection.category.classId, detection.category.label) &&
            std::min(box.width(), box.height()) >= static_cast<float>(*settings_.regionMinSize) &&
            area.contains(box.centre()))
            found.push_back(&detection);
        if (detection.children)
            collect(*detection.children, area, found);
    }
}

} // namespace nnpipe
