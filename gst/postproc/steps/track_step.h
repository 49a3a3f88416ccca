#pragma once

#include <map>

#include "gst/postproc/step.h"
#include "results/feed_tracker.h"

namespace nnpipe {

/* Tracks the detections of each feed. */
class TrackStep final : public Step
{
public:
    using Step::Step;

    void process(StepFrame &frame) override;

private:
    struct FeedState {
        FeedTracker tracker;
        /* For the log alone: the last frame, and the id of each open track, by its key. */
        FrameStamp lastLogged;
        std::map<uint64_t, uint64_t> openTracks;
    };

    void logTracks(const PredictionFeed &feed, const FrameStamp &now, FeedState &state) const;

    std::map<PredictionFeed::Id, FeedState> feeds_;
};

} // namespace nnpipe
