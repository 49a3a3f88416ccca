#include "gst/postproc/steps/identity_step.h"

#include "results/configured_model.h"

namespace nnpipe {

void IdentityStep::process(StepFrame &frame)
{
    /* Ids must not change back while the model is failing, so this stays on once it is on. */
    for (const PredictionFeed &feed : frame.feeds) {
        if (feed.tracksByAppearance)
            embedder_ = feed.model->model->name();
    }
    const FrameStamp &before = stream().lastStamp;
    IdentityTracker &tracker = stream().identities;
    if (before.epoch != frame.stamp.epoch)
        tracker = {};
    else if (!frame.stamp.continues(before))
        tracker.forget();
    FrameResults &results = frame.results;
    if (!embedder_ || !results.detections)
        return;

    /* An application's ids are its own. */
    std::vector<Detection *> detections;
    std::vector<IdentityTracker::Sighting> sightings;
    forEachDetection(results, [&](Detection &detection) {
        if (detection.category.model == kApplicationModel)
            return;
        detections.push_back(&detection);
        sightings.push_back(sightingOf(detection));
    });
    const std::vector<uint64_t> ids =
        tracker.update(sightings, frame.stamp.time, results.frame, memoryFor(results));
    for (size_t i = 0; i < ids.size(); i++) {
        uint64_t &id = detections[i]->trackId;
        id = ids[i] ? id - id % kTrackIdsPerStage + ids[i] : 0;
    }
}

IdentityTracker::Sighting IdentityStep::sightingOf(const Detection &detection) const
{
    IdentityTracker::Sighting sighting = {detection.objectId, detection.trackId != 0, detection.box,
                                          detection.category.classId};
    for (size_t i = 0; detection.children && i < detection.children->embeddings.size(); i++) {
        const Embedding &embedding = detection.children->embeddings[i];
        if (embedding.model != embedder_)
            continue;
        sighting.vector = embedding.values;
        sighting.serial = embedding.serial;
        sighting.vectorTime = embedding.time;
        sighting.visibility = embedding.visibility;
    }
    return sighting;
}

IdentityTracker::Memory IdentityStep::memoryFor(const FrameResults &results) const
{
    using std::chrono::milliseconds;
    constexpr milliseconds kUsualMemory(30'000);
    const milliseconds ofTracks = results.trackMemory.value_or(milliseconds(kDefaultTrackMemory));
    const milliseconds stated(*settings().appearanceMemory);
    if (settings().appearanceMemory)
        return {stated, stated, ofTracks};
    /* Someone who leaves the picture and comes back later makes a new visit. */
    const milliseconds own(settings().trackMemory.valueOr(static_cast<int>(ofTracks.count())));
    return {std::max(kUsualMemory, own), own, ofTracks};
}

} // namespace nnpipe
