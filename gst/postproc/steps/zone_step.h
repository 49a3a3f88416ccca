#pragma once

#include <set>

#include "gst/postproc/step.h"

namespace nnpipe {

/* Counts tracked objects at zones and lines, and adds the counts and events to the results. */
class ZoneStep final : public Step
{
public:
    explicit ZoneStep(StepContext &context);
    ~ZoneStep() override;

    void process(StepFrame &frame) override;
    void configure(const PostprocessSettings &own) override;
    void handleCommand(Command command) override;

private:
    void validate(const FrameResults &results);

    /* The labels against which the zones and lines have been checked. */
    std::optional<std::vector<std::shared_ptr<const Labels>>> validated_;
    bool reconfigured_ = false;
    std::set<std::string> warnings_;
};

} // namespace nnpipe
