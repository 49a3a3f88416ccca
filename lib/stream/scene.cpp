#include "stream/scene.h"

#include <utility>

#include "stream/inspection.h"
#include "stream/other_classes.h"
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

/* An object counts under the class that it has had most, so the other classes are tracked too. */
bool votesOnClasses(const Postprocessor &postprocessor, const Scene::Rules &rules)
{
    return rules.tracks && rules.counts && postprocessor.settings().classes;
}

/* `others`, unless it is null, gets the detections of the classes that `classes` leaves out. */
Findings decodePass(const Pass &pass, Postprocessor &postprocessor, std::optional<float> least,
                    std::vector<Detection> *others)
{
    Findings findings;
    if (pass.coverage != Coverage::Tiles) {
        postprocessor.decode(pass.crops.front().inference, findings, least);
        if (others)
            *others = copyOtherClasses(findings, *postprocessor.settings().classes);
        return findings;
    }

    std::vector<TileFindings> tiles;
    std::vector<TileFindings> tilesOfOthers;
    for (const Crop &crop : pass.crops) {
        Findings own;
        postprocessor.decode(crop.inference, own, least);
        if (others)
            tilesOfOthers.push_back({crop.inference.geometry,
                                     copyOtherClasses(own, *postprocessor.settings().classes)});
        std::ranges::move(own.overLimit, std::back_inserter(listOf(own.detections)));
        std::ranges::move(own.excluded, std::back_inserter(findings.excluded));
        tiles.push_back({crop.inference.geometry, std::move(listOf(own.detections))});
    }
    if (others)
        *others = mergeTiles(std::move(tilesOfOthers));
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
    std::vector<Detection> others;
    Latest latest{rules.live || pass.reuse > StreamTime() ? pass : pass.without(Pass::State::Done),
                  decodePass(pass, postprocessor, least,
                             votesOnClasses(postprocessor, rules) ? &others : nullptr)};

    if (Findings &findings = latest.findings; findings.detections) {
        if (!rules.tracks)
            excludeWeak(findings, threshold);
        std::vector<Detection> faint;
        if (rules.tracks || rules.live)
            faint = follow(latest, std::move(others), postprocessor, rules);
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
    records_.clear();
    lastId_ = 0;
    tracker_.reset();
}

std::vector<Detection> Scene::follow(Latest &latest, std::vector<Detection> others,
                                     const Postprocessor &postprocessor, const Rules &rules)
{
    Findings &findings = latest.findings;
    std::vector<Detection> all = std::move(listOf(findings.detections));
    const size_t withinLimit = all.size();
    std::ranges::move(std::exchange(findings.overLimit, {}), std::back_inserter(all));
    const size_t chosen = all.size();
    std::vector<std::optional<Classification>> rivals = takeRivals(all, others);
    std::ranges::move(others, std::back_inserter(all));
    rivals.resize(all.size());
    const std::vector<TrackMatch> matches = track(all, rivals, latest.pass, postprocessor, rules);

    std::vector<Detection> &kept = findings.detections.emplace();
    std::vector<Detection> faint;
    for (size_t i = 0; i < all.size(); i++) {
        const Verdict verdict = judge(all[i], matches[i], i >= chosen, postprocessor, rules);
        if (verdict == Verdict::Faint)
            faint.emplace_back(all[i]).identity = deriveIdentity(rules.stage, 0, matches[i].key);
        if (verdict == Verdict::Kept) {
            (i < withinLimit ? kept : findings.overLimit).push_back(std::move(all[i]));
            latest.keys.push_back(matches[i].key);
        } else if (i < chosen) {
            findings.excluded.push_back(std::move(all[i]));
        }
    }
    return faint;
}

/* A detection's rival is its box under another class with a higher score, and has its vote. */
std::vector<TrackMatch> Scene::track(std::span<const Detection> all,
                                     std::span<const std::optional<Classification>> rivals,
                                     const Pass &pass, const Postprocessor &postprocessor,
                                     const Rules &rules)
{
    if (!tracker_)
        tracker_.emplace(std::chrono::milliseconds(
            postprocessor.settings().trackMemory.valueOr(kDefaultTrackMemory)));
    if (tracked_.lock() != pass.model)
        tracker_->forget();
    tracked_ = pass.model;

    const float strong = rules.tracks ? trackThreshold(postprocessor, rules) : 0;
    std::vector<Sighting> sightings;
    std::vector<const Category *> categories;
    for (size_t i = 0; i < all.size(); i++) {
        const std::optional<Classification> &rival = rivals[i];
        const float score = rival ? rival->score : all[i].score;
        sightings.push_back({all[i].box, score, all[i].category.classId, score >= strong});
        categories.push_back(rival ? &rival->category : &all[i].category);
    }
    std::vector<TrackMatch> matches = tracker_->update(sightings, pass.stamp.time, pass.stamp.size);

    std::erase_if(records_, [&](const auto &record) { return !tracker_->follows(record.first); });
    for (size_t i = 0; i < all.size() && votesOnClasses(postprocessor, rules); i++) {
        if (matches[i].key && sightings[i].strong)
            records_[matches[i].key].classes.add(*categories[i], 1, sightings[i].score);
    }
    return matches;
}

/* One of another class is kept only for counting, under its track's class. */
Scene::Verdict Scene::judge(Detection &detection, const TrackMatch &match, bool ofOtherClass,
                            const Postprocessor &postprocessor, const Rules &rules)
{
    const float threshold = postprocessor.threshold();
    const bool reaches = detection.score >= threshold;
    if (!rules.tracks || !match.key)
        return reaches && !ofOtherClass ? Verdict::Kept : Verdict::Excluded;

    TrackRecord &record = records_[match.key];
    const bool voted = votesOnClasses(postprocessor, rules) && !record.classes.empty();
    if (voted && !postprocessor.settings().classes->matches(record.classes.leader().classId,
                                                            record.classes.leader().label))
        return Verdict::Excluded;
    if (ofOtherClass && !(voted && record.classes.settled()))
        return Verdict::Excluded;
    if (ofOtherClass)
        detection.category = record.classes.leader();

    if (!reaches && record.proof < threshold)
        return Verdict::Excluded;
    if (!match.id)
        return reaches ? Verdict::Kept : Verdict::Faint;
    if (reaches)
        record.proof = detection.score;
    if (!record.id)
        record.id = ++lastId_;
    detection.trackId = rules.stage * kTrackIdsPerStage + record.id;
    return Verdict::Kept;
}

} // namespace nnpipe
