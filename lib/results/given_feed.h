#pragma once

#include "model/postprocessor.h"
#include "results/prediction_feed.h"

namespace nnpipe {

/*
 * Makes a feed of the predictions that a frame came with, from earlier elements or from the
 * application. Of those, the application's detections that have no track id are to be tracked.
 */
class GivenFeed
{
public:
    /* Moves the predictions out of `results`. Merging the feed puts them back. */
    PredictionFeed take(FrameResults &results, const FrameStamp &stamp,
                        const PostprocessSettings &settings);

private:
    TrackingRules rulesFor(const FrameResults &results, const PostprocessSettings &settings);

    /* The last epoch in which the application gave results. */
    std::optional<uint64_t> activeEpoch_;
    /* Whether the application has track ids of its own, which ours must stay clear of. */
    bool hasOwnIds_ = false;
};

} // namespace nnpipe
