#include "gst/postproc/steps/track_step.h"

namespace nnpipe {

void TrackStep::process(StepFrame &frame)
{
    for (PredictionFeed &feed : frame.feeds) {
        stream().trackers[feed.id].update(feed, frame.stamp);
        if (gst_debug_category_get_threshold(context().category) >= GST_LEVEL_DEBUG)
            logTracks(feed, frame.stamp);
    }
}

void TrackStep::logTracks(const PredictionFeed &feed, const FrameStamp &now)
{
    const bool continues = now.continues(stream().lastStamp) && feed.tracker;
    std::map<uint64_t, uint64_t> &openTracks = openTracks_[feed.id];
    std::erase_if(openTracks, [&](const auto &track) {
        if (continues && feed.tracker->follows(track.first))
            return false;
        NNPIPE_STEP_LOG(DEBUG, "track %" G_GUINT64_FORMAT " ends", track.second);
        return true;
    });

    for (const StampedPredictions &found : feed.arrived) {
        forEachDetection(found.predictions, [&](const Detection &one) {
            const auto key = found.trackKeys.find(one.objectId);
            if (one.trackId && key != found.trackKeys.end() &&
                openTracks.emplace(key->second, one.trackId).second)
                NNPIPE_STEP_LOG(DEBUG,
                                "track %" G_GUINT64_FORMAT " begins: class %d '%s' at %.0f, %.0f",
                                one.trackId, one.category.classId, one.category.label.c_str(),
                                one.box.centre().x, one.box.centre().y);
        });
    }
}

} // namespace nnpipe
