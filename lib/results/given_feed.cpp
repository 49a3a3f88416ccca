#include "results/given_feed.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace nnpipe {

PredictionFeed GivenFeed::take(FrameResults &results, const FrameStamp &stamp,
                               const PostprocessSettings &settings)
{
    PredictionFeed feed = {.id = PredictionFeed::Id::Given, .shownAt = stamp.time};
    if (settings.track.valueOr(settings.needsTracks()) && results.detections &&
        (results.external || activeEpoch_ == stamp.epoch)) {
        activeEpoch_ = stamp.epoch;
        const TrackingRules &rules = feed.tracking.emplace(rulesFor(results, settings));
        results.tracked = true;
        results.trackMemory = std::max(results.trackMemory.value_or(rules.memory), rules.memory);
        /* After a model stage, the trails are that stage's. */
        feed.extendsTrails = results.labelSets.empty();
    }

    Predictions &given = results;
    feed.arrived.push_back({stamp, std::exchange(given, Predictions{.age = given.age})});
    return feed;
}

TrackingRules GivenFeed::rulesFor(const FrameResults &results, const PostprocessSettings &settings)
{
    const auto hasOwnId = [](const Detection &one) {
        return one.category.model == kApplicationModel && one.trackId;
    };
    hasOwnIds_ |= results.detections && std::ranges::any_of(*results.detections, hasOwnId);

    /* Each model stage has its own range of track ids. */
    const auto stages = static_cast<unsigned>(results.labelSets.size());
    return {.startThreshold = *settings.trackThreshold,
            .reportThreshold = std::numeric_limits<float>::lowest(),
            .memory = std::chrono::milliseconds(settings.trackMemory.valueOr(kDefaultTrackMemory)),
            .onlyModel = kApplicationModel,
            .idOffset = std::max(stages, hasOwnIds_ ? 1U : 0U) * kTrackIdsPerStage,
            .stage = stages};
}

} // namespace nnpipe
