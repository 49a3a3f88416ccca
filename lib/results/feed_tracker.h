#pragma once

#include <map>

#include "results/prediction_feed.h"
#include "track/tracker.h"

namespace nnpipe {

/* Tracks the detections of one feed, each at the time of the frame in which it was found. */
class FeedTracker
{
public:
    /*
     * Gives the detections their ids, and removes those that are too weak to report. `now` is the
     * frame with which the feed came.
     */
    void update(PredictionFeed &feed, const FrameStamp &now);

private:
    enum class Verdict {
        Report,
        /* It is too weak to report, but shows the counter that its object is still there. */
        Faint,
        Drop,
    };

    void track(StampedPredictions &found, const TrackingRules &rules, PredictionFeed::Id feed);
    std::vector<TrackMatch> match(const StampedPredictions &found, const TrackingRules &rules);
    bool hasSameClasses(const TrackingRules &rules) const;
    Verdict judge(Detection &detection, const TrackMatch &match, const TrackingRules &rules);

    FrameStamp last_;
    std::optional<Tracker> tracker_;
    std::shared_ptr<const Labels> labels_;
    std::string model_;
    /*
     * By key: a track's last score that reached the threshold. Once the threshold is raised above
     * that, its weak observations are left out.
     */
    std::map<uint64_t, std::optional<float>> lastStrongScores_;
};

} // namespace nnpipe
