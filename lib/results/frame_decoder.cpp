#include "results/frame_decoder.h"

#include <limits>

#include "results/inference_record.h"
#include "results/tiles.h"

namespace nnpipe {

namespace {

/* The weakest detection that continues a track, as a fraction of the score that starts one. */
constexpr float kWeakest = 1 / 3.0F;

/*
 * With a low threshold, not every detection should start a track, so the family's usual threshold
 * applies too. With zones or lines it does not, since the user has lowered it to count more.
 */
float trackThreshold(const Postprocessor &postprocessor, const DecodeRules &rules)
{
    return postprocessor.settings().trackThreshold.valueOr(
        std::max(postprocessor.threshold(), rules.counts ? 0 : postprocessor.family().threshold));
}

Predictions decodeRequest(const InferenceRequest &request, Postprocessor &postprocessor,
                          std::optional<float> least)
{
    Predictions predictions;
    if (request.cropMode != CropMode::Tiles) {
        postprocessor.decode(request.crops.front().inference, predictions, least);
        return predictions;
    }

    std::vector<TilePredictions> tiles;
    for (const Crop &crop : request.crops) {
        Predictions own;
        postprocessor.decode(crop.inference, own, least);
        std::ranges::move(own.overLimit, std::back_inserter(listOf(own.detections)));
        std::ranges::move(own.excluded, std::back_inserter(predictions.excluded));
        tiles.push_back({crop.inference.mapping, std::move(listOf(own.detections))});
    }
    std::vector<Detection> &merged = predictions.detections.emplace(mergeTiles(std::move(tiles)));
    if (const int most = postprocessor.settings().maxDetections.valueOr(kMostDetections);
        std::ssize(merged) > most) {
        std::move(merged.begin() + most, merged.end(), std::back_inserter(predictions.overLimit));
        merged.resize(most);
    }
    return predictions;
}

} // namespace

std::optional<TrackingRules> FrameDecoder::trackingRules(const Postprocessor &postprocessor,
                                                         const DecodeRules &rules)
{
    if (!rules.tracks && !rules.live)
        return std::nullopt;
    return TrackingRules{.givesIds = rules.tracks,
                         .startThreshold = rules.tracks ? trackThreshold(postprocessor, rules) : 0,
                         .reportThreshold = postprocessor.threshold(),
                         .limits = *postprocessor.settings().limits,
                         .memory = std::chrono::milliseconds(
                             postprocessor.settings().trackMemory.valueOr(kDefaultTrackMemory)),
                         .labels = *postprocessor.settings().labels,
                         .model = postprocessor.model()->name(),
                         .idOffset = rules.stage * kTrackIdsPerStage,
                         .stage = rules.stage};
}

StampedPredictions FrameDecoder::decode(const InferenceRequest &request,
                                        Postprocessor &postprocessor, const DecodeRules &rules)
{
    /* Object ids along a track are derived from a feed's id, and this is none of those. */
    constexpr uint64_t kUntracked = std::numeric_limits<uint64_t>::max();

    const bool detects = givesDetections(postprocessor.family().task);
    const ClassLimits *limits = postprocessor.settings().limits->get();
    const float start = trackThreshold(postprocessor, rules);
    std::optional<float> least;
    if (detects)
        least = weakestToDecode(postprocessor, rules.blurs);
    if (least && rules.tracks)
        least = std::min(*least, kWeakest * (limits ? limits->lowestThreshold(start) : start));
    StampedPredictions found = {request.stamp, decodeRequest(request, postprocessor, least)};

    if (Predictions &predictions = found.predictions; predictions.detections) {
        if (!rules.tracks || limits)
            excludeWeak(predictions, [&](const Category &category) {
                const float threshold = postprocessor.thresholdFor(category);
                return rules.tracks
                           ? std::min(threshold, kWeakest * limits->thresholdFor(category, start))
                           : threshold;
            });
        found.record =
            recordOf(request.frameToken, request.crops, predictions, blurThreshold(postprocessor));
        predictions.excluded.clear();
        forEachDetection(predictions, [&](Detection &detection) {
            detection.objectId = deriveObjectId(rules.stage, kUntracked, ++detections_);
        });
    }
    last_ = rules.live || request.reuse > StreamTime()
                ? request
                : request.without(InferenceRequest::State::Done);
    record_ = found.record;
    return found;
}

std::optional<StampedPredictions> FrameDecoder::decodeAgain(Postprocessor &postprocessor,
                                                            const DecodeRules &rules)
{
    if (!last_ || last_->crops.empty() || last_->model != postprocessor.model())
        return std::nullopt;
    return decode(InferenceRequest(*last_), postprocessor, rules);
}

std::optional<StreamTime> FrameDecoder::time() const
{
    return last_ ? std::optional(last_->stamp.time) : std::nullopt;
}

void FrameDecoder::forget()
{
    last_.reset();
    record_.reset();
}

} // namespace nnpipe
