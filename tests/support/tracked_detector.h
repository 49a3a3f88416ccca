#pragma once

#include "core/frame_stamp.h"
#include "core/results.h"
#include "track/tracker.h"
#include "zones/settings.h"

namespace nnpipe::test {

/* Gives made-up detections the tracks and ids that a model stage with `track=true` would. */
class TrackedDetector
{
public:
    explicit TrackedDetector(unsigned stage = 0, float threshold = 0.3F)
        : stage_(stage), threshold_(threshold)
    {
    }

    void infer(const std::vector<Detection> &detections, const FrameStamp &stamp)
    {
        if (!stamp.continues(last_))
            tracker_.forget();
        last_ = stamp;
        std::vector<Observation> observations;
        observations.reserve(detections.size());
        for (const Detection &one : detections)
            observations.push_back(
                {one.box, one.score, one.category.classId, one.score >= threshold_});
        const std::vector<TrackMatch> matches =
            tracker_.update(observations, stamp.time, stamp.size);

        found_.clear();
        faint_.clear();
        for (size_t i = 0; i < matches.size(); i++) {
            if (!observations[i].strong && matches[i].id == 0) {
                if (matches[i].key)
                    faint_.emplace_back(detections[i]).objectId =
                        deriveObjectId(stage_, 0, matches[i].key);
                continue;
            }
            Detection &one = found_.emplace_back(matches[i].key, detections[i]).second;
            one.objectId = deriveObjectId(stage_, 0, matches[i].key);
            one.trackId = matches[i].id ? stage_ * kTrackIdsPerStage + matches[i].id : 0;
        }
    }

    /* Adds the last inference's detections, where they are expected at that time. */
    void addTo(FrameResults &results, StreamTime now) const
    {
        results.age = std::max(results.age, now - last_.time);
        if (!results.detections)
            results.detections.emplace();
        results.excluded.insert(results.excluded.end(), faint_.begin(), faint_.end());
        for (auto [key, one] : found_) {
            if (now > last_.time) {
                one.observedBox = one.box;
                one.box = tracker_.predict(key, one.box, now).intersected(Box::of(last_.size));
            }
            if (!one.box.empty())
                results.detections->push_back(one);
        }
    }

private:
    unsigned stage_;
    float threshold_;
    Tracker tracker_{std::chrono::milliseconds(kDefaultTrackMemory)};
    FrameStamp last_;
    /* With the tracker's keys. */
    std::vector<std::pair<uint64_t, Detection>> found_;
    /* Those that continue a track, but are too weak to report. */
    std::vector<Detection> faint_;
};

} // namespace nnpipe::test
