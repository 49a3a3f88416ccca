#include "stream/scene.h"

#include "stream/tiles.h"

namespace nnpipe {

namespace {

/* As a share of the score that starts a track. */
constexpr float kWeakest = 1 / 3.0F;
/* Longer than the tracker believes weak sightings. */
constexpr std::chrono::seconds kLongestProof(30);

/* Even the best of a model's guesses, at a low threshold, should not all become tracks. */
float trackThreshold(const Postprocessor &postprocessor)
{
    return postprocessor.settings().trackThreshold.valueOr(
        std::max(postprocessor.threshold(), postprocessor.family().threshold));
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
        tiles.push_back({crop.inference.geometry, std::move(listOf(own.detections))});
    }
    std::vector<Detection> &merged = findings.detections.emplace(mergeTiles(std::move(tiles)));
    /* Unless it is set, the limit holds for each tile. */
    if (const Setting<int> &most = postprocessor.settings().maxDetections;
        most && std::ssize(merged) > *most)
        merged.resize(*most);
    return findings;
}

} // namespace

void Scene::take(const Pass &pass, Postprocessor &postprocessor, const Rules &rules)
{
    std::optional<float> least;
    if (rules.tracks && givesDetections(postprocessor.family().task))
        least = std::min(postprocessor.threshold(), kWeakest * trackThreshold(postprocessor));
    Latest latest{rules.live || pass.reuse > StreamTime() ? pass : pass.without(Pass::State::Done),
                  decodePass(pass, postprocessor, least)};

    if (latest.findings.detections) {
        if (rules.tracks || rules.live)
            follow(latest, postprocessor, rules);
        latest.keys.resize(latest.findings.detections->size());
        for (size_t i = 0; i < latest.keys.size(); i++)
            (*latest.findings.detections)[i].identity =
                latest.keys[i] ? deriveIdentity(rules.stage, 0, latest.keys[i])
                               : deriveIdentity(rules.stage, 1, ++untracked_);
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

    for (size_t i = 0; i < latest_->keys.size(); i++) {
        Detection &detection = (*findings.detections)[i];
        const Box seen = detection.box;
        detection.seenIn = seen;
        if (!latest_->keys[i] || detection.box.empty())
            continue;
        const Box expected = tracker_->predict(latest_->keys[i], detection.box, stamp.time);
        detection.move(Transform::between(seen, expected));
        detection.seenIn = seen;
        detection.box = detection.box.intersected(Box::of(stamp.size));
    }
    std::erase_if(*findings.detections, [](const Detection &gone) { return gone.box.empty(); });
    return findings;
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

void Scene::follow(Latest &latest, const Postprocessor &postprocessor, const Rules &rules)
{
    const Pass &pass = latest.pass;
    if (!tracker_)
        tracker_.emplace(std::chrono::milliseconds(
            postprocessor.settings().trackMemory.valueOr(kDefaultTrackMemory)));
    if (tracked_.lock() != pass.model)
        tracker_->forget();
    tracked_ = pass.model;

    std::vector<Detection> all = std::move(listOf(latest.findings.detections));
    const float strong = rules.tracks ? trackThreshold(postprocessor) : 0;
    std::vector<Sighting> sightings;
    for (const Detection &detection : all)
        sightings.push_back({detection.box, detection.score, detection.category.classId,
                             detection.score >= strong});
    const std::vector<TrackMatch> matches =
        tracker_->update(sightings, pass.stamp.time, pass.stamp.size);

    std::erase_if(proofs_, [&](const auto &proof) {
        return pass.stamp.time - proof.second.time > kLongestProof;
    });
    std::vector<Detection> &kept = latest.findings.detections.emplace();
    for (size_t i = 0; i < all.size(); i++) {
        const bool confirmed = rules.tracks && matches[i].id != 0;
        const float threshold = postprocessor.threshold();
        const auto proof = proofs_.find(matches[i].key);
        if (all[i].score < threshold &&
            (!confirmed || proof == proofs_.end() || proof->second.score < threshold))
            continue;
        if (confirmed && all[i].score >= threshold)
            proofs_[matches[i].key] = {all[i].score, pass.stamp.time};
        if (confirmed)
            all[i].trackId = rules.stage * kTrackIdsPerStage + matches[i].id;
        kept.push_back(std::move(all[i]));
        latest.keys.push_back(matches[i].key);
    }
}

} // namespace nnpipe
