#include "results/frame_result_cache.h"

#include "decode/decoder.h"
#include "results/inference_record.h"
#include "track/tracker.h"

namespace nnpipe {

namespace {

void moveAhead(Predictions &predictions, const std::unordered_map<uint64_t, uint64_t> &trackKeys,
               const Tracker &tracker, StreamTime time, Size frame)
{
    forEachDetection(predictions, [&](Detection &detection) {
        const Box seen = detection.box;
        const auto key = trackKeys.find(detection.objectId);
        if (key != trackKeys.end() && !seen.empty()) {
            detection.move(Transform::between(seen, tracker.predict(key->second, seen, time)));
            detection.box = detection.box.intersected(Box::of(frame));
        }
        detection.observedBox = seen;
    });
    for (std::vector<Detection> *list : {&listOf(predictions.detections), &predictions.overLimit})
        std::erase_if(*list, [](const Detection &gone) { return gone.box.empty(); });
}

} // namespace

void FrameResultCache::merge(PredictionFeed &feed, FrameResults &results)
{
    if (!feed.arrived.empty()) {
        const StampedPredictions &newest = latest_.emplace(std::move(feed.arrived.back()));
        feed.arrived.clear();
        if (newest.record)
            noteReported(newest.predictions, *newest.record);
    }
    if (latest_ && feed.shownAt) {
        Predictions shown = feed.carries ? latest_->predictions : std::move(latest_->predictions);
        if (shown.detections && feed.tracker && *feed.shownAt != latest_->stamp.time)
            moveAhead(shown, latest_->trackKeys, *feed.tracker, *feed.shownAt, results.frame);
        results.add(std::move(shown));
    }
    if (!feed.shownAt || !feed.carries)
        latest_.reset();
}

} // namespace nnpipe
