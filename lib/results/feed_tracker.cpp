#include "results/feed_tracker.h"

#include <utility>

#include "decode/decoder.h"

namespace nnpipe {

namespace {

bool isToBeTracked(const Detection &detection, const TrackingRules &rules)
{
    return rules.onlyModel.empty() ||
           (detection.category.model == rules.onlyModel && !detection.trackId);
}

/* An application's region often has a label and no class id. */
int classKeyOf(const Category &category)
{
    constexpr size_t kPositive = 0x7fffffff;
    return static_cast<int>((std::hash<std::string>()(category.label) + category.classId) &
                            kPositive);
}

} // namespace

void FeedTracker::update(PredictionFeed &feed, const FrameStamp &now)
{
    const FrameStamp before = std::exchange(last_, now);
    if (now.epoch != before.epoch) {
        tracker_.reset();
        lastStrongScores_.clear();
    } else if (tracker_ && !now.continues(before)) {
        tracker_->forget();
    }

    for (StampedPredictions &found : feed.arrived) {
        if (feed.tracking && found.predictions.detections)
            track(found, *feed.tracking, feed.id);
    }
    feed.tracker = tracker_ ? &*tracker_ : nullptr;
}

void FeedTracker::track(StampedPredictions &found, const TrackingRules &rules,
                        PredictionFeed::Id feed)
{
    const std::vector<TrackMatch> matches = match(found, rules);
    auto next = matches.begin();
    Predictions &predictions = found.predictions;
    for (std::vector<Detection> *list : {&listOf(predictions.detections), &predictions.overLimit}) {
        std::vector<Detection> all = std::exchange(*list, {});
        list->reserve(all.size());
        for (Detection &detection : all) {
            if (!isToBeTracked(detection, rules)) {
                list->push_back(std::move(detection));
                continue;
            }
            const TrackMatch &matched = *next++;
            const Verdict verdict = judge(detection, matched, rules);
            if (verdict == Verdict::Drop)
                continue;
            if (matched.key) {
                detection.objectId =
                    deriveObjectId(rules.stage, static_cast<uint64_t>(feed), matched.key);
                found.trackKeys[detection.objectId] = matched.key;
            }
            (verdict == Verdict::Faint ? predictions.excluded : *list)
                .push_back(std::move(detection));
        }
    }
}

/* One match for each detection that is to be tracked: the reported, then those over the limit. */
std::vector<TrackMatch> FeedTracker::match(const StampedPredictions &found,
                                           const TrackingRules &rules)
{
    if (!tracker_)
        tracker_.emplace(rules.memory);
    tracker_->setMemory(rules.memory);
    if (!hasSameClasses(rules))
        tracker_->forget();
    labels_ = rules.labels;
    model_ = rules.model;

    std::vector<Observation> observations;
    forEachDetection(found.predictions, [&](const Detection &one) {
        if (isToBeTracked(one, rules))
            observations.push_back(
                {.box = one.box,
                 .score = one.score,
                 .classId = rules.model.empty() ? classKeyOf(one.category) : one.category.classId,
                 .strong = one.score >= rules.startThresholdFor(one.category)});
    });
    std::vector<TrackMatch> matches =
        tracker_->update(observations, found.stamp.time, found.stamp.size);
    std::erase_if(lastStrongScores_,
                  [&](const auto &entry) { return !tracker_->follows(entry.first); });
    return matches;
}

bool FeedTracker::hasSameClasses(const TrackingRules &rules) const
{
    return model_ == rules.model ||
           (labels_ && rules.labels && labels_->names == rules.labels->names);
}

/* It also gives the detection its track id, if it is to have one. */
FeedTracker::Verdict FeedTracker::judge(Detection &detection, const TrackMatch &match,
                                        const TrackingRules &rules)
{
    const float threshold = rules.reportThresholdFor(detection.category);
    const bool reaches = detection.score >= threshold;
    if (!rules.givesIds || !match.key)
        return reaches ? Verdict::Report : Verdict::Drop;

    std::optional<float> &lastStrong = lastStrongScores_[match.key];
    if (!reaches && lastStrong < threshold)
        return Verdict::Drop;
    if (!match.id)
        return reaches ? Verdict::Report : Verdict::Faint;
    if (reaches)
        lastStrong = detection.score;
    detection.trackId = rules.idOffset + match.id;
    return Verdict::Report;
}

} // namespace nnpipe
