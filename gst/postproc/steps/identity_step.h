#pragma once

#include "gst/postproc/step.h"

namespace nnpipe {

/* Corrects the track ids of earlier stages by the embeddings of this one. */
class IdentityStep final : public Step
{
public:
    using Step::Step;

    void process(StepFrame &frame) override;

private:
    IdentityTracker::Sighting sightingOf(const Detection &detection) const;
    IdentityTracker::Memory memoryFor(const FrameResults &results) const;

    /* The name of the model that gives the vectors. Unset until this stage has shown to be one. */
    std::optional<std::string> embedder_;
};

} // namespace nnpipe
