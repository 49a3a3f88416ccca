#pragma once

#include <gst/gst.h>

#include "privacy/privacy_mask.h"
#include "results/feed_tracker.h"
#include "results/text_votes.h"
#include "results/trails.h"
#include "schedule/stream_clock.h"
#include "track/identity_tracker.h"
#include "zones/ground_tracker.h"
#include "zones/zone_analytics.h"

namespace nnpipe {

/*
 * What one model's nnpreproc and nnpostproc know of a stream's past. An element has its own from
 * start to stop, unless the app gives it one. The app passes that on to the elements that replace
 * these, once these have stopped, so that tracks, counts and blurring go on.
 */
struct StreamState {
    /* These belong to the streaming thread of nnpreproc, and the rest to that of nnpostproc. */
    StreamClock clock;
    AreaLayout area;

    uint64_t nextFrame = 0;
    /* Of the last frame that has been through all steps. */
    FrameStamp lastStamp;
    std::map<PredictionFeed::Id, FeedTracker> trackers;
    /* The ids that the model's tracker has set aside for a script's tracks, by their keys. */
    std::map<uint64_t, uint64_t> scriptTrackIds;
    IdentityTracker identities;
    TextVotes textVotes;
    Trails trails;
    GroundTracker ground;
    std::shared_ptr<PrivacyMask::History> blurred = std::make_shared<PrivacyMask::History>();
    std::shared_ptr<ZoneAnalytics> analytics = std::make_shared<ZoneAnalytics>();
    /* If set, this names an event's snapshot and clip before the event is published. */
    std::function<void(const FrameIdentity &, Event &)> nameFiles;

    /* For an element that has not started. */
    static void give(GstElement *element, std::shared_ptr<StreamState> state);
    /* Null if it has been given none. */
    static std::shared_ptr<StreamState> givenTo(GstElement *element);
};

} // namespace nnpipe
