/* What an inference pipeline reports of its frames and results. */

#include "app/runtime/element_stats.h"
#include "app/runtime/inference_pipeline.h"
#include "gst/common/stream_state.h"

namespace nnpipe::app {

InferenceTotals InferencePipeline::totals() const
{
    InferenceTotals totals;
    for (size_t i = 0; i < models_.size(); i++) {
        for (const auto &[name, drawing] : models_[i].state->analytics->drawings())
            totals.ignoredAreasDrawnOn[name] = drawing.drawnOn;
        for (const Section section : kSections) {
            const ElementStats stats(models_[i].elements[section].get());
            totals.work[section].milliseconds += stats.number("mean-ms") * stats.number("frames");
            if (i == 0)
                totals.work[section].frames = stats.count("frames");
            stats.addDestinationsTo(totals);
            if (section != Section::Inference)
                continue;
            totals.models.push_back(stats.modelStatus(plan_.modelStages[i].model));
            totals.failed = std::max(totals.failed, totals.models.back().failedFrames);
            if (i == 0)
                totals.skipped = stats.count("skipped");
        }
    }
    const std::lock_guard lock(mutex_);
    totals.dropped = frameSrc_->dropped() + abandoned_ + totals.failed;
    totals.unsavedEvents = eventRecorder_ ? eventRecorder_->unsaved() : unsaved_;
    totals.unansweredEvents = asker_ ? asker_->unanswered() : 0;
    totals.offered = frameSrc_->pushed();
    totals.handed = handed_ + frameSrc_->dropped();
    totals.withResults = withResults_;
    totals.frameSize = frameSize_;
    totals.modelWarning = pipeline_.modelWarning();
    totals.runsUserCode =
        std::ranges::any_of(plan_.modelStages, &InferencePlan::ModelStage::runsUserCode);
    totals.codeFailures = pipeline_.codeFailures();
    if (const std::string cause = eventRecorder_ ? eventRecorder_->trouble() : ""; !cause.empty())
        totals.problems.push_back({"disk", cause});
    if (const std::string cause = source_->original() ? source_->original()->trouble().cause() : "";
        !cause.empty())
        totals.problems.push_back({"recording", cause});
    return totals;
}

std::vector<ZoneCounts> InferencePipeline::zoneCounts() const
{
    const std::lock_guard lock(mutex_);
    return zoneCounts_;
}

uint64_t InferencePipeline::takeFramesWithoutResults()
{
    if (!source_->isFinite() || pipeline_.failure() || std::exchange(resultsCounted_, true))
        return 0;
    return totals().failed;
}

uint64_t InferencePipeline::framesUnderWay() const
{
    const uint64_t gone = handed_ + frameSrc_->dropped();
    return frameSrc_->pushed() - gone;
}

bool InferencePipeline::hasFailedAtEnd() const
{
    return pipeline_.failure() && !source_->plan().endless &&
           source_->state() == InputPipeline::State::Ended && framesUnderWay() == 0;
}

InferencePipeline::Unsent InferencePipeline::unsent() const
{
    Unsent unsent;
    for (const Running &model : models_) {
        const ElementStats stats(model.at(Section::Postprocess));
        const uint64_t waiting = stats.count("broker-waiting");
        const uint64_t spooled = std::min(stats.count("broker-spooled"), waiting);
        unsent.lines += stats.count("lines-waiting");
        unsent.messages += waiting - spooled;
        unsent.spooled += spooled;
    }
    return unsent;
}

} // namespace nnpipe::app
