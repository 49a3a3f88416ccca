#include "stream/scene.h"

#include <utility>

#include "stream/inspection.h"
#include "stream/tiles.h"

namespace nnpipe {

namespace {

/* As a share of the score that starts a track. */
constexpr float kWeakest = 1 / 3.0F;

/*
 * Even the best of a model's guesses, at a low threshold, should not all become tracks. But whoever
 * counts has lowered it to count more.
 */
float trackThreshold(const Postprocessor &postprocessor, const Scene::Rules &rules)
{
    return postprocessor.settings().trackThreshold.valueOr(
        std::max(postprocessor.threshold(), rules.counts ? 0 : postprocessor.family().threshold));
}

Findings decodePass(const Pass &pass, Postprocessor &postprocessor, std::optional<float> least)
{
    Findings findings;
    if (pass.coverage != Coverage::Tiles) {
        postprocessor.decode(pass.crops.front().inference, findings, least);
        return findings;
    }

    std::vector<TileFindings> tiles;
    for (const Crop &crop : pass.crops) {
        Findings own;
        postprocessor.decode(crop.inference, own, least);
        std::ranges::move(own.overLimit, std::back_inserter(listOf(own.detections)));
        std::ranges::move(own.excluded, std::back_inserter(findings.excluded));
        tiles.push_back({crop.inference.geometry, std::move(listOf(own.detections))});
    }
    std::vector<Detection> &merged = findings.detections.emplace(mergeTiles(std::move(tiles)));
    if (const int most = postprocessor.settings().maxDetections.valueOr(kMostDetections);
        std::ssize(merged) > most) {
        std::move(merged.begin() + most, merged.end(), std::back_inserter(findings.overLimit));
        merged.resize(most);
    }
    return findings;
}

/* The reported detections, and then those over the limit. */
std::vector<Detection *> allOf(Findings &findings)
{
    std::vector<Detection *> all;
    for (std::vector<Detection> *list : {&listOf(findings.detections), &findings.overLimit}) {
        for (Detection &detection : *list)
            all.push_back(&detection);
    }
    return all;
}

} // namespace

void Scene::take(const Pass &pass, Postprocessor &postprocessor, const Rules &rules)
{
    const bool detects = givesDetections(postprocessor.family().task);
    const float threshold = postprocessor.threshold();
    std::optional<float> least;
    if (detects && rules.blurs)
        least = kWeakestForBlur * blurThreshold(postprocessor);
    if (detects && rules.tracks)
        least =
            std::min(least.value_or(threshold), kWeakest * trackThreshold(postprocessor, rules));
    Latest latest{rules.live || pass.reuse > StreamTime() ? pass : pass.without(Pass::State::Done),
                  decodePass(pass, postprocessor, least)};

    if (Findings &findings = latest.findings; findings.detections) {
        if (!rules.tracks)
            excludeWeak(findings, threshold);
        std::vector<Detection> faint;
        if (rules.tracks || rules.live)
            faint = follow(latest, postprocessor, rules);
        const std::vector<Detection *> all = allOf(findings);
        latest.keys.resize(all.size());
        for (size_t i = 0; i < all.size(); i++)
            all[i]->identity = latest.keys[i] ? deriveIdentity(rules.stage, 0, latest.keys[i])
                                              : deriveIdentity(rules.stage, 1, ++untracked_);
        latest.inspection =
            inspectionOf(pass.frameToken, pass.crops, findings, blurThreshold(postprocessor));
        /* The counter needs these to tell a faint object from one that has left. */
        findings.excluded = std::move(faint);
    }
    latest_ = std::move(latest);
}

void Scene::retake(Postprocessor &postprocessor, const Rules &rules)
{
    if (latest_ && !latest_->pass.crops.empty() && latest_->pass.model == postprocessor.model())
        take(Pass(latest_->pass), postprocessor, rules);
}

std::optional<StreamTime> Scene::time() const
{
    return latest_ ? std::optional(latest_->pass.stamp.time) : std::nullopt;
}

Findings Scene::at(const FrameStamp &stamp) const
{
    Findings findings = latest_ ? latest_->findings : Findings();
    if (!latest_ || !findings.detections || !tracker_ || latest_->pass.stamp.time == stamp.time)
        return findings;

    const std::vector<Detection *> all = allOf(findings);
    for (size_t i = 0; i < all.size(); i++) {
        Detection &detection = *all[i];
        const Box seen = detection.box;
        detection.seenIn = seen;
        if (!latest_->keys[i] || detection.box.empty())
            continue;
        const Box expected = tracker_->predict(latest_->keys[i], detection.box, stamp.time);
        detection.move(Transform::between(seen, expected));
        detection.seenIn = seen;
        detection.box = detection.box.intersected(Box::of(stamp.size));
    }
    for (std::vector<Detection> *list : {&*findings.detections, &findings.overLimit})
        std::erase_if(*list, [](const Detection &gone) { return gone.box.empty(); });
    return findings;
}

std::shared_ptr<const Inspection> Scene::inspection() const
{
    return latest_ ? latest_->inspection : nullptr;
}

void Scene::forget()
{
    blank();
    if (tracker_)
        tracker_->forget();
}

void Scene::reset()
{
    blank();
    proofs_.clear();
    tracker_.reset();
}

std::vector<Detection> Scene::follow(Latest &latest, const Postprocessor &postprocessor,
                                     const Rules &rules)
{
    Findings &findings = latest.findings;
    std::vector<Detection> all = std::move(listOf(findings.detections));
    const size_t withinLimit = all.size();
    std::ranges::move(std::exchange(findings.overLimit, {}), std::back_inserter(all));
    const std::vector<TrackMatch> matches = track(all, latest.pass, postprocessor, rules);

    std::vector<Detection> &kept = findings.detections.emplace();
    std::vector<Detection> faint;
    for (size_t i = 0; i < all.size(); i++) {
        const Verdict verdict = judge(all[i], matches[i], postprocessor.threshold(), rules);
        if (verdict == Verdict::Faint)
            faint.emplace_back(all[i]).identity = deriveIdentity(rules.stage, 0, matches[i].key);
        if (verdict == Verdict::Kept) {
            (i < withinLimit ? kept : findings.overLimit).push_back(std::move(all[i]));
            latest.keys.push_back(matches[i].key);
        } else {
            findings.excluded.push_back(std::move(all[i]));
        }
    }
    return faint;
}

std::vector<TrackMatch> Scene::track(std::span<const Detection> all, const Pass &pass,
                                     const Postprocessor &postprocessor, const Rules &rules)
{
    if (!tracker_)
        tracker_.emplace(std::chrono::milliseconds(
            postprocessor.settings().trackMemory.valueOr(kDefaultTrackMemory)));
    if (tracked_.lock() != pass.model)
        tracker_->forget();
    tracked_ = pass.model;

    const float strong = rules.tracks ? trackThreshold(postprocessor, rules) : 0;
    std::vector<Sighting> sightings;
    sightings.reserve(all.size());
    for (const Detection &one : all)
        sightings.push_back({one.box, one.score, one.category.classId, one.score >= strong});
    std::vector<TrackMatch> matches = tracker_->update(sightings, pass.stamp.time, pass.stamp.size);

    std::erase_if(proofs_, [&](const auto &proof) { return !tracker_->follows(proof.first); });
    return matches;
}

Scene::Verdict Scene::judge(Detection &detection, const TrackMatch &match, float threshold,
                            const Rules &rules)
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
