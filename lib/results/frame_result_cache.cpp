#include "results/frame_result_cache.h"

#include <utility>

#include "results/inference_record.h"
#include "results/tiles.h"

namespace nnpipe {

namespace {

/* As a share of the score that starts a track. */
constexpr float kWeakest = 1 / 3.0F;

/*
 * Even the best of a model's guesses, at a low threshold, should not all become tracks. But whoever
 * counts has lowered it to count more.
 */
float trackThreshold(const Postprocessor &postprocessor, const FrameResultCache::Rules &rules)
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

/* The reported detections, and then those over the limit. */
std::vector<Detection *> allOf(Predictions &predictions)
{
    std::vector<Detection *> all;
    for (std::vector<Detection> *list : {&listOf(predictions.detections), &predictions.overLimit}) {
        for (Detection &detection : *list)
            all.push_back(&detection);
    }
    return all;
}

} // namespace

void FrameResultCache::take(const InferenceRequest &request, Postprocessor &postprocessor,
                            const Rules &rules)
{
    const bool detects = givesDetections(postprocessor.family().task);
    const float threshold = postprocessor.threshold();
    std::optional<float> least;
    if (detects && rules.blurs)
        least = kWeakestForBlur * blurThreshold(postprocessor);
    if (detects && rules.tracks)
        least =
            std::min(least.value_or(threshold), kWeakest * trackThreshold(postprocessor, rules));
    Latest latest{rules.live || request.reuse > StreamTime()
                      ? request
                      : request.without(InferenceRequest::State::Done),
                  decodeRequest(request, postprocessor, least)};

    if (Predictions &predictions = latest.predictions; predictions.detections) {
        if (!rules.tracks)
            excludeWeak(predictions, threshold);
        std::vector<Detection> faint;
        if (rules.tracks || rules.live)
            faint = follow(latest, postprocessor, rules);
        const std::vector<Detection *> all = allOf(predictions);
        latest.keys.resize(all.size());
        for (size_t i = 0; i < all.size(); i++)
            all[i]->objectId = latest.keys[i] ? deriveObjectId(rules.stage, 0, latest.keys[i])
                                              : deriveObjectId(rules.stage, 1, ++untracked_);
        latest.record =
            recordOf(request.frameToken, request.crops, predictions, blurThreshold(postprocessor));
        /* The counter needs these to tell a faint object from one that has left. */
        predictions.excluded = std::move(faint);
    }
    latest_ = std::move(latest);
}

void FrameResultCache::retake(Postprocessor &postprocessor, const Rules &rules)
{
    if (latest_ && !latest_->request.crops.empty() &&
        latest_->request.model == postprocessor.model())
        take(InferenceRequest(latest_->request), postprocessor, rules);
}

std::optional<StreamTime> FrameResultCache::time() const
{
    return latest_ ? std::optional(latest_->request.stamp.time) : std::nullopt;
}

Predictions FrameResultCache::at(const FrameStamp &stamp) const
{
    Predictions predictions = latest_ ? latest_->predictions : Predictions();
    if (!latest_ || !predictions.detections || !tracker_ ||
        latest_->request.stamp.time == stamp.time)
        return predictions;

    const std::vector<Detection *> all = allOf(predictions);
    for (size_t i = 0; i < all.size(); i++) {
        Detection &detection = *all[i];
        const Box seen = detection.box;
        detection.observedBox = seen;
        if (!latest_->keys[i] || detection.box.empty())
            continue;
        const Box expected = tracker_->predict(latest_->keys[i], detection.box, stamp.time);
        detection.move(Transform::between(seen, expected));
        detection.observedBox = seen;
        detection.box = detection.box.intersected(Box::of(stamp.size));
    }
    for (std::vector<Detection> *list : {&*predictions.detections, &predictions.overLimit})
        std::erase_if(*list, [](const Detection &gone) { return gone.box.empty(); });
    return predictions;
}

std::shared_ptr<const InferenceRecord> FrameResultCache::record() const
{
    return latest_ ? latest_->record : nullptr;
}

void FrameResultCache::forget()
{
    blank();
    if (tracker_)
        tracker_->forget();
}

void FrameResultCache::reset()
{
    blank();
    proofs_.clear();
    tracker_.reset();
}

std::vector<Detection> FrameResultCache::follow(Latest &latest, const Postprocessor &postprocessor,
                                                const Rules &rules)
{
    Predictions &predictions = latest.predictions;
    std::vector<Detection> all = std::move(listOf(predictions.detections));
    const size_t withinLimit = all.size();
    std::ranges::move(std::exchange(predictions.overLimit, {}), std::back_inserter(all));
    const std::vector<TrackMatch> matches = track(all, latest.request, postprocessor, rules);

    std::vector<Detection> &kept = predictions.detections.emplace();
    std::vector<Detection> faint;
    for (size_t i = 0; i < all.size(); i++) {
        const Verdict verdict = judge(all[i], matches[i], postprocessor.threshold(), rules);
        if (verdict == Verdict::Faint)
            faint.emplace_back(all[i]).objectId = deriveObjectId(rules.stage, 0, matches[i].key);
        if (verdict == Verdict::Kept) {
            (i < withinLimit ? kept : predictions.overLimit).push_back(std::move(all[i]));
            latest.keys.push_back(matches[i].key);
        } else {
            predictions.excluded.push_back(std::move(all[i]));
        }
    }
    return faint;
}

std::vector<TrackMatch> FrameResultCache::track(std::span<const Detection> all,
                                                const InferenceRequest &request,
                                                const Postprocessor &postprocessor,
                                                const Rules &rules)
{
    if (!tracker_)
        tracker_.emplace(std::chrono::milliseconds(
            postprocessor.settings().trackMemory.valueOr(kDefaultTrackMemory)));
    if (tracked_.lock() != request.model)
        tracker_->forget();
    tracked_ = request.model;

    const float strong = rules.tracks ? trackThreshold(postprocessor, rules) : 0;
    std::vector<Observation> observations;
    observations.reserve(all.size());
    for (const Detection &one : all)
        observations.push_back({one.box, one.score, one.category.classId, one.score >= strong});
    std::vector<TrackMatch> matches =
        tracker_->update(observations, request.stamp.time, request.stamp.size);

    std::erase_if(proofs_, [&](const auto &proof) { return !tracker_->follows(proof.first); });
    return matches;
}

FrameResultCache::Verdict FrameResultCache::judge(Detection &detection, const TrackMatch &match,
                                                  float threshold, const Rules &rules)
{
    const bool reaches = detection.score >= threshold;
    if (!rules.tracks || !match.key)
        return reaches ? Verdict::Kept : Verdict::Excluded;

    std::optional<float> &proof = proofs_[match.key];
    if (!reaches && proof < threshold)
        return Verdict::Excluded;
    if (!match.id)
        return reaches ? Verdict::Kept : Verdict::Faint;
    if (reaches)
        proof = detection.score;
    detection.trackId = rules.stage * kTrackIdsPerStage + match.id;
    return Verdict::Kept;
}

} // namespace nnpipe
