/* How an inference pipeline goes on from the one that it replaces at a reload. */

#include "app/plan/signature.h"
#include "app/runtime/inference_pipeline.h"
#include "gst/common/stream_state.h"

namespace nnpipe::app {

void InferencePipeline::takeOverFrom(InferencePipeline &earlier)
{
    if (earlier_ || earlier.nextFrameSrc_ || earlier.source_ != source_ ||
        !haveFlowInCommon(earlier.plan_, plan_))
        return;
    earlier_ = &earlier;
    earlier.nextFrameSrc_ = frameSrc_;
    const std::scoped_lock lock(mutex_, earlier.mutex_);
    earlier.gaveRecorder_ = earlier.eventRecorder_ && canShareRecorder(earlier.plan_, plan_);
    if (earlier.gaveRecorder_)
        eventRecorder_ = earlier.eventRecorder_;
}

bool InferencePipeline::keepsCountsOf(const InferencePipeline &earlier) const
{
    const auto countersOf = [](const InferencePlan &plan) {
        std::vector<std::string> files;
        for (const InferencePlan::ModelStage &modelStage : plan.modelStages) {
            if (modelStage.counts())
                files.push_back(*modelStage.countsFile());
        }
        return files;
    };
    return haveFlowInCommon(earlier.plan_, plan_) &&
           countersOf(earlier.adjustedPlan_) == countersOf(plan_);
}

void InferencePipeline::goOnFrom(const InferencePipeline &earlier)
{
    zoneCounts_ = earlier.zoneCounts();
    if (earlier.gaveRecorder_ && plan_.save) {
        eventRecorder_->reconfigure(*plan_.save);
        if (earlier.outdatedFrames_ > 0 || mayHideMore(earlier.adjustedPlan_, plan_))
            eventRecorder_->hideEarlierFrames();
        eventRecorder_->restyle(plan_);
    }
    if (earlier.stopped_ && !earlier.models_.empty())
        takeStreamStates(earlier);
    firstFrame_ = earlier.firstFrame_ + earlier.handed_;
}

/*
 * Tracks stay with a model's place in the flow. What has been counted or blurred goes to whichever
 * model does that now.
 */
void InferencePipeline::takeStreamStates(const InferencePipeline &earlier)
{
    for (size_t i = 0; i < models_.size(); i++) {
        if (i < earlier.models_.size())
            models_[i].state = earlier.models_[i].state;
        else
            models_[i].state->clock = earlier.models_.front().state->clock;
    }

    using Stage = InferencePlan::ModelStage;
    const auto countsFileOf = [](const Stage &one) { return *one.countsFile(); };
    const auto passOn = [&]<typename Part>(std::shared_ptr<Part> StreamState::*part,
                                           bool (Stage::*uses)() const) {
        std::vector<std::shared_ptr<Part>> used;
        for (size_t i = 0; i < earlier.models_.size(); i++) {
            if (std::invoke(uses, earlier.adjustedPlan_.modelStages[i]))
                used.push_back(*earlier.models_[i].state.*part);
        }
        auto next = used.begin();
        for (size_t i = 0; i < models_.size(); i++)
            *models_[i].state.*part = std::invoke(uses, plan_.modelStages[i]) && next != used.end()
                                          ? *next++
                                          : std::make_shared<Part>();
    };
    /* If the last zone has gone, its counter stays, to end its alarms and delete its counts. */
    if (std::ranges::any_of(plan_.modelStages, &Stage::counts) ||
        !std::ranges::equal(earlier.adjustedPlan_.modelStages, plan_.modelStages, {}, countsFileOf,
                            countsFileOf))
        passOn(&StreamState::analytics, &Stage::counts);
    passOn(&StreamState::blurred, &Stage::blurs);
}

} // namespace nnpipe::app
