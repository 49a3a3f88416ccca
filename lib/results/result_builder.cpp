#include "results/result_builder.h"

#include <utility>

#include "results/inference_record.h"
#include "results/kept_tensors.h"

namespace nnpipe {

ResultBuilder::ResultBuilder(const PostprocessSettings &own, MessageCallback warn,
                             MessageCallback inform)
    : postprocessor_(own, std::move(warn), std::move(inform))
{
}

void ResultBuilder::configure(const PostprocessSettings &own)
{
    postprocessor_.configure(own);
    reconfigured_ = true;
}

/* Getting ready for a new input size runs the model, whose server may be away just then. */
void ResultBuilder::add(const InferenceMetaData &metaData, FrameResults &results)
{
    try {
        assemble(metaData, results);
    } catch (const LostInference &lost) {
        if (lost.cause() != BackendError::Cause::Unavailable)
            throw;
        failing_ = true;
        frameCache_.blank();
        regionCache_ = {};
        addExamination(metaData, nullptr, results);
        results.status = Status::Failed;
        results.labelSets.push_back(*settings().labels);
    }
}

void ResultBuilder::assemble(const InferenceMetaData &metaData, FrameResults &results)
{
    const InferenceRequest &own = metaData.own;
    follow(own.stamp);
    /* A frame with nothing to decode should not wait for that. */
    if (own.state == InferenceRequest::State::Done || !postprocessor_.isUsing(own.model))
        postprocessor_.use(own.model, own.shape);
    const FrameResultCache::Rules rules = {
        settings().track.valueOr(later_.tracks || settings().counts()), metaData.live,
        static_cast<unsigned>(results.labelSets.size()), later_.blurs || settings().blurs(),
        later_.counts || settings().counts()};
    postprocessor_.setExhaustive(rules.blurs);
    if (std::exchange(reconfigured_, false)) {
        frameCache_.retake(postprocessor_, rules);
        regionCache_.retake(postprocessor_, rules);
    }

    for (const InferenceRequest &late : metaData.late) {
        if (late.model == own.model && own.stamp.continues(late.stamp))
            take(late, rules);
    }
    take(own, rules);

    if (own.cropMode == CropMode::Regions)
        addRegionResults(metaData, results);
    else
        addFrameResults(metaData, results);
    if (*settings().keepTensors && postprocessor_.family().task != Task::Raw)
        keepTensors(metaData, {}, results);
    if (failing_)
        results.status = Status::Failed;
    results.labelSets.push_back(*settings().labels);
    results.tracked |= own.cropMode != CropMode::Regions && (rules.tracks || rules.live);
    if (rules.tracks && own.cropMode != CropMode::Regions &&
        givesDetections(postprocessor_.family().task))
        results.trackMemory = std::max(
            results.trackMemory.value_or(std::chrono::milliseconds()),
            std::chrono::milliseconds(settings().trackMemory.valueOr(kDefaultTrackMemory)));
    if (results.detections)
        trails_.extend(*results.detections, now_.time,
                       std::chrono::milliseconds(*settings().trail));
}

void ResultBuilder::follow(const FrameStamp &stamp)
{
    const FrameStamp before = std::exchange(now_, stamp);
    if (stamp.continues(before))
        return;
    if (stamp.epoch == before.epoch)
        frameCache_.forget();
    else
        frameCache_.reset();
    regionCache_ = {};
    trails_ = {};
    resultTtl_ = {};
    failing_ = false;
}

void ResultBuilder::take(const InferenceRequest &request, const FrameResultCache::Rules &rules)
{
    if (request.state == InferenceRequest::State::Skipped ||
        request.state == InferenceRequest::State::Still)
        return;
    failing_ = request.state == InferenceRequest::State::Failed;
    if (failing_)
        frameCache_.blank();
    if (request.crops.empty())
        return;

    resultTtl_.record(request.stamp.time, now_.time);
    if (request.cropMode == CropMode::Regions)
        regionCache_.take(request, postprocessor_, rules);
    else
        frameCache_.take(request, postprocessor_, rules);
}

/* A frame is skipped only if no model has anything for it. */
void ResultBuilder::addFrameResults(const InferenceMetaData &metaData, FrameResults &results)
{
    const std::optional<StreamTime> inferred = frameCache_.time();
    if (inferred && now_.time - *inferred > resultTtl_.limit(settings()) + metaData.own.reuse)
        frameCache_.blank();
    if (givesDetections(postprocessor_.family().task))
        addExamination(metaData, frameCache_.record(), results);
    if (!inferred || !frameCache_.time()) {
        if (results.labelSets.empty())
            results.status = Status::Skipped;
        return;
    }

    const bool still = metaData.own.state == InferenceRequest::State::Still;
    results.add(frameCache_.at({now_.size, still ? *inferred : now_.time}));
    results.age = std::max(results.age, now_.time - *inferred);
    if (results.status != Status::Failed)
        results.status = results.age > StreamTime() ? Status::Predicted : Status::Inferred;
    if (!metaData.live && metaData.own.reuse == StreamTime())
        frameCache_.blank();
}

/* Nested results have an age of their own, and leave the frame's as it is. */
void ResultBuilder::addRegionResults(const InferenceMetaData &metaData, FrameResults &results)
{
    const InferenceRequest &own = metaData.own;
    regionCache_.expire(now_.time - own.reuse -
                        (metaData.live ? resultTtl_.limit(settings()) : StreamTime()));
    regionCache_.nestIn(results, own);
    if (givesDetections(postprocessor_.family().task))
        addExamination(metaData, nullptr, results);
}

void ResultBuilder::addExamination(const InferenceMetaData &metaData,
                                   std::shared_ptr<const InferenceRecord> ofFrame,
                                   FrameResults &results) const
{
    const InferenceRequest &own = metaData.own;
    const Box frame = Box::of(own.stamp.size);
    DetectorCoverage coverage{.frame = own.stamp.size,
                              .scope = own.scope,
                              .labels = *settings().labels,
                              .classes = postprocessor_.classes(),
                              .frameToken = own.frameToken,
                              .carries = metaData.live || own.reuse > StreamTime()};
    if (own.cropMode == CropMode::Regions) {
        coverage.targets = regionTargets(results, *own.scope);
        for (DetectorCoverage::Target &target : coverage.targets)
            target.record = regionCache_.inspectionIn(target.objectId, target.parentBox);
    } else {
        coverage.targets = {
            {own.scope->area.value_or(frame).intersected(frame), std::move(ofFrame)}};
    }
    results.coverages.push_back(
        {std::make_shared<const DetectorCoverage>(std::move(coverage)), frame});
}

} // namespace nnpipe
