#include "results/application_tracker.h"

#include <algorithm>
#include <utility>

namespace nnpipe {

namespace {

/* A region often has a label and no class id. */
int classOf(const Category &category)
{
    constexpr size_t kPositive = 0x7fffffff;
    return static_cast<int>((std::hash<std::string>()(category.label) + category.classId) &
                            kPositive);
}

} // namespace

void ApplicationTracker::update(const PostprocessSettings &settings, const FrameStamp &stamp,
                                FrameResults &results)
{
    const FrameStamp before = std::exchange(last_, stamp);
    if (stamp.epoch != before.epoch)
        tracker_.reset();
    if (!stamp.continues(before)) {
        trails_ = {};
        if (tracker_)
            tracker_->forget();
    }
    if (!results.detections || (!results.external && !tracker_))
        return;

    std::vector<Detection *> untracked;
    std::vector<Observation> observations;
    for (Detection &detection : *results.detections) {
        if (detection.category.model != kApplicationModel)
            continue;
        givesIds_ |= detection.trackId != 0;
        if (detection.trackId)
            continue;
        untracked.push_back(&detection);
        observations.push_back({detection.box, detection.score, classOf(detection.category),
                                detection.score >= *settings.trackThreshold});
    }

    const std::chrono::milliseconds memory(settings.trackMemory.valueOr(kDefaultTrackMemory));
    if (!tracker_)
        tracker_.emplace(memory);
    const std::vector<TrackMatch> matches = tracker_->update(observations, stamp.time, stamp.size);

    /* Each model before this has its own range of ids. */
    const auto range = std::max<unsigned>(results.labelSets.size(), givesIds_ ? 1 : 0);
    for (size_t i = 0; i < untracked.size(); i++) {
        if (matches[i].key)
            untracked[i]->objectId = deriveObjectId(results.labelSets.size(), 2, matches[i].key);
        if (matches[i].id)
            untracked[i]->trackId = range * kTrackIdsPerStage + matches[i].id;
    }
    results.tracked = true;
    results.trackMemory = std::max(results.trackMemory.value_or(memory), memory);
    if (results.labelSets.empty())
        trails_.extend(*results.detections, stamp.time, std::chrono::milliseconds(*settings.trail));
}

} // namespace nnpipe
