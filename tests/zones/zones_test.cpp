#include <random>

#include <gmock/gmock.h>

#include "zones/polygon.h"
#include "zones/zone_counter.h"

namespace nnpipe::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr Size kScene = {1000, 1000};

/* It is 100 pixels square, so the usual margin is 15. */
Detection standingAt(float x, float y, uint64_t track = 1, const char *label = "person")
{
    Detection detection = {{"net", 0, label}, 0.9F, {x - 50, y - 100, x + 50, y}};
    detection.trackId = track;
    detection.objectId = track ? track : 1;
    return detection;
}

/* A zone from 400 to 600 each way, or a line along its top edge. Frames are 100 ms apart. */
class Counting : public testing::Test
{
protected:
    void useLine() { spec_.points.resize(2); }

    void see(std::vector<Detection> detections, int frames = 1)
    {
        if (!counter_) {
            auto &setting = spec_.isLine() ? settings_.lines : settings_.zones;
            setting = {std::make_shared<const ZoneSpecs>(std::vector{spec_}), "test"};
            counter_.emplace([](const std::string &text) { ADD_FAILURE() << text; });
        }
        for (int i = 0; i < frames; i++) {
            FrameResults results(kScene, {detections});
            results.age = age_ > 0ms ? age_ += 100ms : age_;
            counter_->update(settings_, {kScene, now_ += step_, epoch_}, results);
            counts_ = results.zoneCounts.at(0);
            events_.insert(events_.end(), results.events.begin(), results.events.end());
        }
    }

    void stand(float x, float y, int frames = 3) { see({standingAt(x, y)}, frames); }

    /* In steps of 5 pixels, with both ends. */
    void walk(int from, int to, uint64_t track = 1)
    {
        const int step = to > from ? 5 : -5;
        for (int y = from; y != to + step; y += step)
            see({standingAt(500, static_cast<float>(y), track)});
    }

    void shiver(float y, float reach)
    {
        std::mt19937 random(1); // NOLINT: the same on every run
        for (int i = 0; i < 500; i++)
            stand(500, y + std::uniform_real_distribution(-reach, reach)(random), 1);
    }

    std::vector<std::string> story() const
    {
        std::vector<std::string> words;
        for (const Event &event : events_)
            words.emplace_back(event.type == EventType::Cross
                                   ? event.direction
                                   : kEventTypeNames.at(static_cast<size_t>(event.type)));
        return words;
    }

    ZoneSpec spec_ = {"place", {{400, 400}, {600, 400}, {600, 600}, {400, 600}}};
    ZoneSettings settings_;
    std::optional<ZoneCounter> counter_;
    uint64_t epoch_ = 0;
    std::chrono::milliseconds step_ = 100ms;
    std::chrono::milliseconds now_ = {};
    std::chrono::milliseconds age_ = {};
    ZoneCounts counts_;
    std::vector<Event> events_;
};

TEST_F(Counting, AStayGivesEnterDwellAndLeaveWithItsLength)
{
    spec_.dwell = 2s;
    stand(300, 500);
    stand(500, 500, 50);
    EXPECT_EQ(counts_.occupancy, 1U);
    stand(700, 500);
    ASSERT_THAT(story(), ElementsAre("enter", "dwell", "leave"));
    EXPECT_EQ(events_[1].duration, 2s);
    EXPECT_EQ(events_[2].duration, 5s);
    EXPECT_FALSE(events_[2].lost);
    EXPECT_NE(events_[0].id, events_[1].id);
    EXPECT_EQ(counts_.inOut, (InOutCounts{1, 1}));
}

TEST_F(Counting, JitterAtAZonesEdgeIsOneEntry)
{
    shiver(400, 14);
    EXPECT_THAT(story(), ElementsAre("enter"));
}

TEST_F(Counting, JitterOnALineIsOneCrossingAtMost)
{
    useLine();
    stand(500, 300);
    shiver(400, 14);
    stand(500, 300);
    EXPECT_THAT(story(), IsEmpty());
    shiver(400, 14);
    stand(500, 500);
    EXPECT_THAT(story(), ElementsAre("in"));
}

TEST_F(Counting, OneThatWalksOverALineAndVanishesInItsMarginHasCrossed)
{
    useLine();
    walk(302, 412);
    EXPECT_THAT(story(), IsEmpty());
    see({}, 30);
    EXPECT_THAT(story(), ElementsAre("in"));
}

TEST_F(Counting, OneThatAppearsInALinesMarginAndWalksOverItHasCrossed)
{
    useLine();
    walk(388, 448);
    EXPECT_THAT(story(), ElementsAre("in"));
}

TEST_F(Counting, OneThatStaysJustOverALineHasCrossedButDoesNotSwayBack)
{
    useLine();
    walk(300, 410);
    stand(500, 410, 10);
    EXPECT_THAT(story(), IsEmpty());
    for (const float y : {410.0F, 390.0F, 410.0F, 390.0F, 410.0F}) {
        stand(500, y, 30);
        EXPECT_THAT(story(), ElementsAre("in"));
    }
    walk(410, 450);
    EXPECT_THAT(story(), ElementsAre("in"));
}

TEST_F(Counting, OneThatJittersOnALineAndVanishesHasNotCrossed)
{
    useLine();
    walk(300, 400);
    shiver(400, 14);
    stand(500, 410, 4);
    see({}, 30);
    EXPECT_THAT(story(), IsEmpty());
}

TEST_F(Counting, ALastBoxThatStraysIntoALinesMarginIsNoCrossing)
{
    useLine();
    stand(500, 380, 20);
    stand(500, 410, 1);
    see({}, 30);
    EXPECT_THAT(story(), IsEmpty());
}

TEST_F(Counting, OneStrayBoxCrossesNoLineWhenInferencesAreSparse)
{
    useLine();
    step_ = 300ms;
    for (const float y : {375.0F, 420.0F, 375.0F})
        stand(500, y, y > 400 ? 1 : 5);
    EXPECT_THAT(story(), IsEmpty());
}

TEST_F(Counting, ANewTrackAcrossALineFromOneThatStoodIsNoCrossing)
{
    useLine();
    stand(500, 375, 20);
    see({}, 5);
    see({standingAt(500, 425, 2)}, 5);
    EXPECT_THAT(story(), IsEmpty());
}

TEST_F(Counting, ATrackThatComesBackTakesNoCrossingFromAnother)
{
    useLine();
    stand(500, 300, 20);
    walk(350, 430, 2);
    see({standingAt(500, 300), standingAt(500, 435, 2)}, 5);
    EXPECT_THAT(story(), ElementsAre("in"));
}

TEST_F(Counting, OneThatAppearsBehindALostWalkerIsAnother)
{
    walk(450, 550);
    see({standingAt(500, 505, 2)}, 5);
    EXPECT_THAT(story(), ElementsAre("enter", "enter"));
}

TEST_F(Counting, JitterAtAZonesEdgeLeavesTheOccupancySteady)
{
    stand(500, 410, 20);
    for (int i = 0; i < 50; i++) {
        stand(500, i % 3 ? 395 : 405, 1);
        EXPECT_EQ(counts_.occupancy, 1U);
    }
}

TEST_F(Counting, OccupancyDoesNotWaitForEvents)
{
    for (int x = 305; x < 700; x += 20) {
        stand(static_cast<float>(x), 500, 1);
        EXPECT_EQ(counts_.occupancy, x > 400 && x < 600 ? 1U : 0U) << x;
    }
    EXPECT_THAT(story(), ElementsAre("enter", "leave"));
}

TEST_F(Counting, OneThatWalksOutOfThePictureIsNoOccupant)
{
    spec_.points = {{0, 0}, {1, 0}, {1, 1}, {0, 1}};
    for (int x = 550; x <= 950; x += 20)
        stand(static_cast<float>(x), 500, 1);
    EXPECT_EQ(counts_.occupancy, 1U);
    see({});
    EXPECT_EQ(counts_.occupancy, 0U);
}

TEST_F(Counting, OneThatStandsAndIsMissedStaysAnOccupant)
{
    stand(500, 500, 50);
    see({}, 15);
    EXPECT_EQ(counts_.occupancy, 1U);
    see({standingAt(505, 500, 2)}, 30);
    EXPECT_EQ(counts_.occupancy, 1U);
    see({standingAt(700, 500, 2)}, 3);
    ASSERT_THAT(story(), ElementsAre("enter", "leave"));
    EXPECT_EQ(events_[1].trackId, 1U);
}

TEST_F(Counting, OneThatCrossesUnseenAndGetsANewIdHasCrossed)
{
    useLine();
    for (int y = 200; y < 500; y += 10)
        see(y < 370   ? std::vector{standingAt(500, static_cast<float>(y))}
            : y < 430 ? std::vector<Detection>()
                      : std::vector{standingAt(500, static_cast<float>(y), 2)});
    EXPECT_THAT(story(), ElementsAre("in"));
}

TEST_F(Counting, TheNextOneIsNotTakenForOneThatHasGoneOn)
{
    useLine();
    for (uint64_t track = 1; track <= 3; track++) {
        for (int y = 330; y < 480; y += 20)
            see({standingAt(500, static_cast<float>(y), track)});
    }
    EXPECT_THAT(story(), ElementsAre("in", "in", "in"));
}

TEST_F(Counting, OneObservationIsEnoughWhenInferencesAreSparse)
{
    step_ = 1s;
    for (const float x : {100.0F, 300.0F, 500.0F, 700.0F})
        stand(x, 500, 1);
    EXPECT_THAT(story(), ElementsAre("enter", "leave"));
}

TEST_F(Counting, TwoBoxesWithOneIdAreNoStreamOfEntries)
{
    see({standingAt(420, 500), standingAt(580, 500)}, 30);
    EXPECT_THAT(story(), ElementsAre("enter"));
}

TEST_F(Counting, OneStrayBoxMovesNothing)
{
    for (const float y : {300.0F, 500.0F, 300.0F})
        stand(500, y, y == 500 ? 1 : 3);
    EXPECT_THAT(story(), IsEmpty());
}

TEST_F(Counting, ADelayAsksForALongerStay)
{
    spec_.delay = 1s;
    stand(500, 500, 10);
    stand(500, 300);
    EXPECT_THAT(story(), IsEmpty());
    stand(500, 500, 10);
    EXPECT_EQ(counts_.occupancy, 0U);
    stand(500, 500, 1);
    EXPECT_EQ(counts_.occupancy, 1U);
    EXPECT_THAT(story(), ElementsAre("enter"));
}

TEST_F(Counting, OnlyConfirmedTracksCountButTheirStartDoes)
{
    useLine();
    see({standingAt(500, 300, 0)});
    see({standingAt(500, 500, 0)}, 5);
    EXPECT_THAT(story(), IsEmpty());
    stand(500, 500, 1);
    EXPECT_THAT(story(), ElementsAre("in"));
}

TEST_F(Counting, ATrackThatIsNeverConfirmedNeverCounts)
{
    useLine();
    see({standingAt(500, 300, 0)});
    see({standingAt(500, 500, 0)});
    see({}, 30);
    EXPECT_THAT(story(), IsEmpty());
}

TEST_F(Counting, GoingAroundALinesEndIsNoCrossing)
{
    useLine();
    for (const Point place : {Point{500, 300}, {700, 300}, {700, 500}, {500, 500}, {500, 300}})
        stand(place.x, place.y);
    EXPECT_THAT(story(), ElementsAre("out"));
    EXPECT_EQ(counts_.inOut, (InOutCounts{0, 1}));
}

TEST_F(Counting, AFastObjectCountsThoughItIsSeenOnceBeyondTheLine)
{
    useLine();
    stand(500, 200, 2);
    stand(500, 900, 1);
    see({}, 30);
    EXPECT_THAT(story(), ElementsAre("in"));
}

TEST_F(Counting, AHiddenObjectStaysUntilItsTrackEnds)
{
    stand(500, 500, 5);
    see({}, 19);
    stand(500, 500, 1);
    EXPECT_THAT(story(), ElementsAre("enter"));
    see({}, 21);
    ASSERT_THAT(story(), ElementsAre("enter", "leave"));
    EXPECT_TRUE(events_[1].lost);
    EXPECT_EQ(events_[1].duration, 2400ms);
}

TEST_F(Counting, ASeekEmptiesTheZoneAndKeepsTheTotals)
{
    stand(500, 500);
    epoch_++;
    now_ = {};
    see({});
    EXPECT_EQ(counts_.occupancy, 0U);
    see({}, 21);
    EXPECT_THAT(story(), ElementsAre("enter", "leave"));
    EXPECT_EQ(counts_.inOut, (InOutCounts{1, 1}));
}

TEST_F(Counting, AnExpectedPlaceIsNoEvidence)
{
    stand(500, 300);
    Detection carried = standingAt(500, 500);
    carried.observedBox = standingAt(500, 300).box;
    see({carried}, 3);
    stand(500, 500, 1);
    age_ = 1ms;
    see({standingAt(500, 500)}, 100);
    EXPECT_THAT(story(), IsEmpty());
}

TEST_F(Counting, ClassesAreChosenAndCountedApart)
{
    spec_.classes = {{"car", "Truck"}};
    see({standingAt(420, 500, 1, "car"), standingAt(500, 500, 2, "truck"), standingAt(580, 500, 3)},
        3);
    see({standingAt(900, 500, 1, "bus")}, 3);
    EXPECT_EQ(counts_.inOut, (InOutCounts{2, 1}));
    EXPECT_EQ(counts_.classes,
              (std::map<std::string, InOutCounts>{{"car", {1, 1}}, {"truck", {1, 0}}}));
}

TEST_F(Counting, SharesFollowTheFrameAndItsEdgeIsInside)
{
    spec_.points = {{0, 0.5F}, {1, 0.5F}, {1, 1}, {0, 1}};
    stand(500, 1000);
    EXPECT_THAT(story(), ElementsAre("enter"));
    EXPECT_EQ(counts_.points[1].x, 1000);
}

TEST_F(Counting, TheCentreCanStandForTheObject)
{
    spec_.anchor = AnchorPoint::Center;
    stand(500, 430);
    EXPECT_THAT(story(), IsEmpty());
    stand(500, 630);
    EXPECT_THAT(story(), ElementsAre("enter"));
}

TEST(Polygons, DepthHoldsForAConcaveZoneInEitherOrder)
{
    std::vector<Point> corners = {{0, 0},  {10, 0}, {10, 20}, {20, 20},
                                  {20, 0}, {30, 0}, {30, 30}, {0, 30}};
    for (int turn = 0; turn < 2; turn++, std::ranges::reverse(corners)) {
        EXPECT_FLOAT_EQ(depthIn(corners, {15, 5}), -5);
        EXPECT_FLOAT_EQ(depthIn(corners, {4, 20}), 4);
        EXPECT_FLOAT_EQ(depthIn(corners, {-3, -4}), -5);
    }
}

} // namespace
} // namespace nnpipe::test
