#pragma once

#include <map>

#include "gst/postproc/step.h"

namespace nnpipe {

/* Tracks the detections of each feed. */
class TrackStep final : public Step
{
public:
    using Step::Step;

    void process(StepFrame &frame) override;

private:
    void logTracks(const PredictionFeed &feed, const FrameStamp &now);

    /* For the log alone: the ids of each feed's open tracks, by their keys. */
    std::map<PredictionFeed::Id, std::map<uint64_t, uint64_t>> openTracks_;
};

} // namespace nnpipe
