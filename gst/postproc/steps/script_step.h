#pragma once

#include "gst/postproc/step.h"

namespace nnpipe {

/* Passes the results through the user's script, and tracks the detections that it adds. */
class ScriptStep final : public Step
{
public:
    explicit ScriptStep(StepContext &context);

    void process(StepFrame &frame) override;

private:
    void open();
    UserScript::Frame describe(StepFrame &frame) const;
    void trackAdded(StepFrame &frame, std::vector<Detection> &added);

    std::unique_ptr<UserScript> script_;
    IdSource eventIds_;
    uint64_t detections_ = 0;
};

} // namespace nnpipe
