#include "results/result_builder.h"

#include <utility>

#include "core/user_code.h"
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
PredictionFeed ResultBuilder::decode(const InferenceMetaData &metaData, FrameResults &results)
{
    PredictionFeed feed = {.id = PredictionFeed::Id::Model};
    try {
        build(metaData, results, feed);
    } catch (const LostInference &lost) {
        if (lost.cause() != BackendError::Cause::Unavailable)
            throw;
        noteFailure(metaData, results);
    } catch (const LostCall &) {
        noteFailure(metaData, results);
    }
    if (postprocessor_.codeFile())
        results.code.push_back(postprocessor_.codeFile());
    return feed;
}

void ResultBuilder::noteFailure(const InferenceMetaData &metaData, FrameResults &results)
{
    failing_ = true;
    frameDecoder_.forget();
    regionCache_ = {};
    addCoverage(metaData, nullptr, results);
    results.status = Status::Failed;
    results.labelSets.push_back(*settings().labels);
}

void ResultBuilder::build(const InferenceMetaData &metaData, FrameResults &results,
                          PredictionFeed &feed)
{
    const InferenceRequest &own = metaData.own;
    follow(own.stamp);
    /* A frame with nothing to decode should not wait for that. */
    if (own.state == InferenceRequest::State::Done || !postprocessor_.isUsing(own.model))
        postprocessor_.use(own.model, own.shape);
    const DecodeRules rules = {
        .tracks = settings().track.valueOr(later_.tracks || settings().needsTracks()),
        .live = metaData.skipsFrames(),
        .stage = static_cast<unsigned>(results.labelSets.size()),
        .blurs = later_.blurs || settings().blurs(),
        .counts = later_.counts || settings().counts()};
    feed.tracking = FrameDecoder::trackingRules(postprocessor_, rules);
    postprocessor_.setExhaustive(rules.blurs);
    if (!configured_ || configured_->plan != own.plan)
        configured_ = std::make_shared<const ConfiguredModel>(own.model, own.plan, settings());
    feed.model = configured_;
    if (givesDetections(postprocessor_.family().task))
        feed.detector = own.model->name();
    feed.tracksByAppearance = rules.tracks && own.cropMode == CropMode::Regions &&
                              postprocessor_.family().task == Task::Embedding;
    if (std::exchange(reconfigured_, false)) {
        if (auto again = frameDecoder_.decodeAgain(postprocessor_, rules))
            feed.arrived.push_back(std::move(*again));
        regionCache_.retake(postprocessor_, rules);
    }

    for (const InferenceRequest &late : metaData.late) {
        if (late.model == own.model && own.stamp.continues(late.stamp))
            take(late, rules, feed);
    }
    take(own, rules, feed);

    if (own.cropMode == CropMode::Regions)
        addRegionResults(metaData, results);
    else
        chooseShown(metaData, results, feed);
    if (*settings().keepTensors && postprocessor_.family().task != Task::Raw)
        keepTensors(metaData, {}, results,
                    rules.blurs ? PictureTensors::Withhold : PictureTensors::Keep);
    if (failing_)
        results.status = Status::Failed;
    results.labelSets.push_back(*settings().labels);
    results.tracked |= own.cropMode != CropMode::Regions && (rules.tracks || rules.live);
    if (rules.tracks && own.cropMode != CropMode::Regions &&
        givesDetections(postprocessor_.family().task))
        results.trackMemory = std::max(
            results.trackMemory.value_or(std::chrono::milliseconds()),
            std::chrono::milliseconds(settings().trackMemory.valueOr(kDefaultTrackMemory)));
    feed.extendsTrails = true;
}

void ResultBuilder::follow(const FrameStamp &stamp)
{
    const FrameStamp before = std::exchange(now_, stamp);
    if (stamp.continues(before))
        return;
    frameDecoder_.forget();
    regionCache_ = {};
    resultTtl_ = {};
    failing_ = false;
}

void ResultBuilder::take(const InferenceRequest &request, const DecodeRules &rules,
                         PredictionFeed &feed)
{
    if (request.state == InferenceRequest::State::Skipped ||
        request.state == InferenceRequest::State::Still)
        return;
    failing_ = request.state == InferenceRequest::State::Failed;
    if (failing_)
        frameDecoder_.forget();
    if (request.crops.empty())
        return;

    resultTtl_.record(request.stamp.time, now_.time);
    if (request.cropMode == CropMode::Regions)
        regionCache_.take(request, postprocessor_, rules);
    else
        feed.arrived.push_back(frameDecoder_.decode(request, postprocessor_, rules));
}

/* A frame is skipped only if no model has anything for it. */
void ResultBuilder::chooseShown(const InferenceMetaData &metaData, FrameResults &results,
                                PredictionFeed &feed)
{
    const std::optional<StreamTime> inferred = frameDecoder_.time();
    if (inferred && now_.time - *inferred >
                        resultTtl_.limit(settings(), metaData.interval) + metaData.own.reuse) {
        feed.expired = now_.time - *inferred;
        frameDecoder_.forget();
    }
    if (givesDetections(postprocessor_.family().task))
        addCoverage(metaData, frameDecoder_.record(), results);
    if (!inferred || !frameDecoder_.time()) {
        if (results.labelSets.empty())
            results.status = Status::Skipped;
        return;
    }

    const bool still = metaData.own.state == InferenceRequest::State::Still;
    feed.shownAt = still ? *inferred : now_.time;
    feed.carries = metaData.skipsFrames() || metaData.own.reuse > StreamTime();
    results.age = std::max(results.age, now_.time - *inferred);
    if (results.status != Status::Failed)
        results.status = results.age > StreamTime() ? Status::Predicted : Status::Inferred;
    if (!feed.carries)
        frameDecoder_.forget();
}

/* Nested results have an age of their own, and leave the frame's as it is. */
void ResultBuilder::addRegionResults(const InferenceMetaData &metaData, FrameResults &results)
{
    const InferenceRequest &own = metaData.own;
    regionCache_.expire(
        now_.time - own.reuse -
        (metaData.skipsFrames() ? resultTtl_.limit(settings(), metaData.interval) : StreamTime()));
    regionCache_.nestIn(results, own);
    if (givesDetections(postprocessor_.family().task))
        addCoverage(metaData, nullptr, results);
}

void ResultBuilder::addCoverage(const InferenceMetaData &metaData,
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
                              .carries = metaData.skipsFrames() || own.reuse > StreamTime(),
                              .detector = configured_};
    if (own.cropMode == CropMode::Regions) {
        coverage.targets = regionTargets(results, *own.scope, own.stamp.display.pixelAspect);
        for (DetectorCoverage::Target &target : coverage.targets)
            target.record = regionCache_.recordIn(target.objectId, target.parentBox);
    } else {
        coverage.targets = {
            {own.scope->area.value_or(frame).intersected(frame), std::move(ofFrame)}};
    }
    results.coverages.push_back(
        {std::make_shared<const DetectorCoverage>(std::move(coverage)), frame});
}

} // namespace nnpipe
