#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "core/class_limits.h"
#include "core/detector_coverage.h"
#include "core/frame_stamp.h"

namespace nnpipe {

class Tracker;

/* Visits the reported detections, and then those over the limit. It leaves out nested ones. */
template <typename AnyPredictions, typename Visit>
void forEachDetection(AnyPredictions &predictions, const Visit &visit)
{
    if (predictions.detections)
        std::ranges::for_each(*predictions.detections, visit);
    std::ranges::for_each(predictions.overLimit, visit);
}

/* What one source found in one frame. In live mode that may be an earlier frame. */
struct StampedPredictions {
    FrameStamp stamp;
    Predictions predictions;
    /* What `blur` needs of the inference, if there was one. */
    std::shared_ptr<InferenceRecord> record;
    /* Tracking fills this in: the tracker's key for each tracked detection, by its object id. */
    std::unordered_map<uint64_t, uint64_t> trackKeys;
};

/* How the detections of one source are tracked. */
struct TrackingRules {
    /* If false, the tracks only serve to move carried boxes along. */
    bool givesIds = true;
    /* The least score that starts a track. */
    float startThreshold = 0;
    /* A detection with a lower score is reported only on a track that has reached it. */
    float reportThreshold = 0;
    /* Its thresholds replace those two for their classes. It may be null. */
    std::shared_ptr<const ClassLimits> limits;
    /* How long a track that is not seen keeps its id. */
    std::chrono::milliseconds memory = {};
    /* If this is not empty, only the detections of this model that have no track id are tracked. */
    std::string_view onlyModel;
    /*
     * The labels and the name of the model, if there is one. All tracks end when both change, since
     * the class ids then mean something else.
     */
    std::shared_ptr<const Labels> labels;
    std::string_view model;
    /* It is added to each track id, so that the ids of different sources differ. */
    uint64_t idOffset = 0;
    /* How many model stages have added to the frame's results before this source. */
    unsigned stage = 0;

    float startThresholdFor(const Category &category) const
    {
        return limits && givesIds ? limits->thresholdFor(category, startThreshold) : startThreshold;
    }

    float reportThresholdFor(const Category &category) const
    {
        return limits ? limits->thresholdFor(category, reportThreshold) : reportThreshold;
    }
};

/*
 * What one source delivers with one frame, and how that is to be treated. The code that tracks and
 * merges predictions sees only this, and so is the same for a model and for an application.
 */
struct PredictionFeed {
    /* Tells the feeds of one stream apart, from frame to frame. */
    enum class Id { Model, Given, Script };

    Id id = Id::Model;
    /* Oldest first. In live mode a frame may bring none, or several. */
    std::vector<StampedPredictions> arrived;
    /* Unset if there is nothing to track. */
    std::optional<TrackingRules> tracking;
    /* The time for which the newest predictions are shown. Unset if there are no valid ones. */
    std::optional<StreamTime> shownAt;
    /* Whether later frames may show them too. */
    bool carries = false;
    /* Whether the frame's trails are to be made anew. */
    bool extendsTrails = false;
    /* The age of a carried result that has expired with this frame. */
    std::optional<StreamTime> expired;
    /* Tracking sets this, if it has ever run on the feed. It is valid during this frame. */
    Tracker *tracker = nullptr;
    /* The model that has run, if there is one. */
    std::shared_ptr<const ConfiguredModel> model;
    /* The name of that model, if it gives detections. */
    std::string_view detector;
    /* Whether its embeddings are to tell the tracks of an earlier stage apart. */
    bool tracksByAppearance = false;
};

} // namespace nnpipe
