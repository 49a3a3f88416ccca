#pragma once

#include <map>

#include "gst/postproc/step.h"
#include "results/frame_result_cache.h"

namespace nnpipe {

/* Puts the newest predictions of each feed into the results, also if they are of an earlier frame.
 */
class MergeStep final : public Step
{
public:
    using Step::Step;

    void process(StepFrame &frame) override
    {
        for (PredictionFeed &feed : frame.feeds)
            caches_[feed.id].merge(feed, frame.results);
    }

private:
    std::map<PredictionFeed::Id, FrameResultCache> caches_;
};

} // namespace nnpipe
