#pragma once

#include "results/prediction_feed.h"

namespace nnpipe {

/* Keeps the newest predictions of one feed, for the frames that have none of their own. */
class FrameResultCache
{
public:
    /*
     * Takes what has arrived, and adds the newest valid predictions to a frame's results. If they
     * are of an earlier frame, each detection is moved to where its track is expected.
     */
    void merge(PredictionFeed &feed, FrameResults &results);

private:
    std::optional<StampedPredictions> latest_;
};

} // namespace nnpipe
