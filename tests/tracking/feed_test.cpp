/* Tracking and merging of predictions, with no model and no pipeline. */

#include <gmock/gmock.h>

#include "results/feed_tracker.h"
#include "results/frame_result_cache.h"
#include "results/given_feed.h"
#include "results/inference_record.h"

namespace nnpipe {
namespace {

using std::chrono::milliseconds;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

constexpr Size kFrame = {1000, 200};

FrameStamp stampOf(int frame)
{
    return {.size = kFrame, .time = milliseconds(40 * frame), .epoch = 1};
}

/* It moves by 4 pixels in each frame. */
Detection walkerIn(int frame, float score = 0.9F, const char *model = "net")
{
    const auto left = static_cast<float>(4 * frame);
    return {.category = {model, 0, "person"},
            .score = score,
            .box = {left, 20, left + 60, 140},
            .objectId = externalObjectId(0)};
}

class Feed : public testing::Test
{
protected:
    /* Frame `now` comes with the results of these frames. */
    static PredictionFeed feedAt(int now, const std::vector<int> &inferred, float score = 0.9F)
    {
        PredictionFeed feed = {.tracking = TrackingRules{.startThreshold = 0.5F,
                                                         .reportThreshold = 0.5F,
                                                         .memory = milliseconds(2000)},
                               .shownAt = stampOf(now).time,
                               .carries = true};
        for (const int frame : inferred)
            feed.arrived.push_back({stampOf(frame), {std::vector{walkerIn(frame, score)}}});
        return feed;
    }

    std::vector<Detection> show(int now, PredictionFeed feed)
    {
        FrameResults results(kFrame);
        tracker.update(feed, stampOf(now));
        cache.merge(feed, results);
        return results.detections.value_or(std::vector<Detection>());
    }

    FeedTracker tracker;
    FrameResultCache cache;
};

TEST_F(Feed, LateResultsAreTrackedAtTheirOwnTimeAndMovedToThePresent)
{
    show(5, feedAt(5, {0, 2}));
    show(10, feedAt(10, {4, 6, 8}));
    const std::vector<Detection> carried = show(18, feedAt(18, {}));
    ASSERT_THAT(carried, ElementsAre(Field(&Detection::trackId, 1)));
    EXPECT_NEAR(carried[0].box.x1, walkerIn(18).box.x1, 10);
    EXPECT_EQ(carried[0].observedBox, walkerIn(8).box);
}

TEST_F(Feed, AChangeBeforeTrackingAlsoHoldsInTheFramesThatCarryTheResult)
{
    PredictionFeed feed = feedAt(2, {0});
    listOf(feed.arrived[0].predictions.detections)[0].category.label = "cyclist";
    show(2, std::move(feed));
    const std::vector<Detection> carried = show(3, feedAt(3, {}));
    ASSERT_THAT(carried, ElementsAre(Field(&Detection::trackId, 1)));
    EXPECT_EQ(carried[0].category.label, "cyclist");
}

TEST_F(Feed, AResultThatIsNoLongerValidDoesNotComeBack)
{
    show(0, feedAt(0, {0}));
    PredictionFeed expired = feedAt(1, {});
    expired.shownAt.reset();
    EXPECT_THAT(show(1, std::move(expired)), IsEmpty());
    EXPECT_THAT(show(2, feedAt(2, {})), IsEmpty());
}

TEST_F(Feed, AWeakDetectionContinuesATrackButStartsNone)
{
    EXPECT_THAT(show(0, feedAt(0, {0}, 0.3F)), IsEmpty());
    for (int frame = 1; frame < 15; frame++)
        show(frame, feedAt(frame, {frame}));
    EXPECT_THAT(show(15, feedAt(15, {15}, 0.3F)), ElementsAre(Field(&Detection::trackId, 1)));
}

TEST_F(Feed, WhatIsRemovedAfterDecodingIsStillRecordedForBlur)
{
    PredictionFeed feed = feedAt(0, {0});
    StampedPredictions &found = feed.arrived[0];
    listOf(found.predictions.detections).push_back(walkerIn(100));
    const auto record = found.record = recordOf(nullptr, {}, found.predictions, 0.5F);
    listOf(found.predictions.detections).pop_back();

    const std::vector<Detection> shown = show(0, std::move(feed));
    ASSERT_EQ(shown.size(), 1);
    ASSERT_EQ(record->objects.size(), 2);
    EXPECT_EQ(record->objects[0].objectId, shown[0].objectId);
    EXPECT_EQ(record->objects[1].box, walkerIn(100).box);
    EXPECT_FALSE(record->objects[1].weak);
}

TEST_F(Feed, OfGivenResultsOnlyTheApplicationsWithoutAnIdAreTracked)
{
    Detection withOwnId = walkerIn(50, 0.8F, kApplicationModel);
    withOwnId.trackId = 42;
    FrameResults results(
        kFrame, {std::vector{walkerIn(0), withOwnId, walkerIn(100, 0.1F, kApplicationModel)}});
    results.external = true;
    PostprocessSettings settings;
    settings.track = {true, "the test"};

    PredictionFeed feed = GivenFeed().take(results, stampOf(0), settings);
    EXPECT_THAT(show(0, std::move(feed)),
                ElementsAre(Field(&Detection::trackId, 0), Field(&Detection::trackId, 42),
                            Field(&Detection::trackId, kTrackIdsPerStage + 1)));
}

} // namespace
} // namespace nnpipe
