/* Counting behind the real tracker. zones_test.cpp has the rules of events. */
#include <numbers>
#include <random>

#include "zones/counted_object.h"
#include "zones/counts_fixture.h"
#include "zones/polygon.h"

namespace nnpipe::test {
namespace {

TEST_F(Counts, AnObjectWithTwoClassesAtOnceCountsOnce)
{
    drive([&](float x, int) { see({boxAt(x, 500), boxAt(x + 3, 502, "truck", 0.5F)}); });
    EXPECT_EQ(gate().classes, (ByClass{{"car", {1, 0}}}));
    EXPECT_EQ(yard().classes, (ByClass{{"car", {1, 0}}}));
    EXPECT_EQ(yard().occupancy, 1U);
}

TEST_F(Counts, AnObjectCountsAsTheClassThatItHasHadMost)
{
    drive([&](float x, int frame) { see({boxAt(x, 500, frame / 6 == 2 ? "bus" : "car")}); });
    EXPECT_EQ(gate().classes, (ByClass{{"car", {1, 0}}}));
    EXPECT_EQ(yard().classes, (ByClass{{"car", {1, 0}}}));
}

TEST_F(Counts, CountsAndEventsAddUpWhenTheMajorityChanges)
{
    see({boxAt(700, 500, "bus")}, 4);
    see({boxAt(700, 500)}, 20);
    EXPECT_EQ(yard().occupancyByClass, (std::map<std::string, uint64_t>{{"car", 1}}));
    see({}, 30);
    EXPECT_EQ(yard().classes, (ByClass{{"bus", {1, 1}}}));
    ASSERT_EQ(events_.size(), 2U);
    EXPECT_EQ(events_[1].category.label, "bus");
}

TEST_F(Counts, AWrongClassAtFirstDoesNotNameTheEntry)
{
    see({boxAt(700, 500, "bus", 0.95F)});
    see({boxAt(700, 500)}, 5);
    EXPECT_EQ(yard().classes, (ByClass{{"car", {1, 0}}}));
}

TEST_F(Counts, WhatTwoDetectorsFindCountsOnce)
{
    drive([&](float x, int frame) {
        const Detections both = {boxAt(x, 300), boxAt(x, 600)};
        const Detections others = {boxAt(x + 15, 310), boxAt(x - 10, 590), boxAt(x, 900)};
        see(frame % 7 == 5 ? Detections() : both, 1, others);
    });
    EXPECT_EQ(gate().inOut, (InOutCounts{3, 0}));
    EXPECT_EQ(yard().inOut, (InOutCounts{3, 0}));
    EXPECT_EQ(yard().occupancy, 3U);
}

TEST_F(Counts, RealObjectsThatOverlapCountApart)
{
    drive([&](float x, int) {
        const Detections found = {boxAt(x, 300, "person"), boxAt(x, 325, "bicycle"),
                                  boxAt(x, 700, "person"), boxAt(x + 12, 700, "person")};
        see(found, 1, found);
    });
    EXPECT_EQ(gate().classes, (ByClass{{"bicycle", {1, 0}}, {"person", {3, 0}}}));
    EXPECT_EQ(yard().occupancy, 4U);
}

TEST_F(Counts, OneThatPassesInFrontOfAnotherStaysItself)
{
    drive([&](float x, int) { see({boxAt(x, 500), boxAt(600, 500, "truck")}); });
    EXPECT_EQ(yard().classes, (ByClass{{"car", {1, 0}}, {"truck", {1, 0}}}));
    EXPECT_EQ(yard().occupancy, 2U);
}

TEST_F(Counts, ALowScoreCountsIfItIsSteady)
{
    for (int frame = 0; frame < 60; frame++) {
        /* Strays show where the threshold is. */
        const auto step = static_cast<float>(frame);
        Detections found = {
            boxAt(200, 150 + 130 * static_cast<float>(frame % 7), "cat", 0.3F + step / 1000)};
        if (frame >= 20)
            found.push_back(boxAt(700, 200, "car", 0.36F));
        if (frame >= 20 && frame % 5 < 2)
            found.push_back(boxAt(700, 800, "post", 0.36F));
        see(found);
    }
    EXPECT_EQ(yard().classes, (ByClass{{"car", {1, 0}}}));
    EXPECT_EQ(yard().occupancy, 1U);
}

TEST_F(Counts, AStillObjectWhoseScoreStaysWeakCountsOnce)
{
    see({boxAt(700, 500)}, 50);
    see({boxAt(700, 500, "car", 0.2F)}, 600);
    EXPECT_EQ(yard().occupancy, 1U);
    see({boxAt(700, 500)}, 2);
    EXPECT_EQ(yard().occupancy, 1U);
    EXPECT_EQ(yard().inOut, (InOutCounts{1, 0}));

    see({boxAt(700, 500, "car", 0.2F)}, 200);
    see({}, 25);
    EXPECT_EQ(yard().inOut, (InOutCounts{1, 1}));
    EXPECT_EQ(yard().occupancy, 0U);
}

TEST_F(Counts, ANewObjectIsNotTakenForAFaintOneBesideIt)
{
    const Detection faint = boxAt(700, 500, "car", 0.2F);
    see({boxAt(700, 500)}, 50);
    see({faint}, 200);
    see({faint, boxAt(850, 500)}, 10);
    EXPECT_EQ(yard().inOut, (InOutCounts{2, 0}));
    EXPECT_EQ(yard().occupancy, 2U);
}

/* Speeds are in sizes of the object for each frame. A low frame rate makes any start abrupt. */
TEST_F(Counts, AnAbruptChangeOfSpeedMakesNoSecondObject)
{
    stamp_.size = {6000, 6000};
    zones_[0].points = {{0, 0}, {1, 0}, {1, 1}, {0, 1}};
    std::mt19937 random(1); // NOLINT: the same on every run
    const auto between = [&](float low, float high) {
        return std::uniform_real_distribution(low, high)(random);
    };
    const auto anyVelocity = [&] {
        const float speed = between(20, 150);
        const float angle = between(0, 2 * std::numbers::pi_v<float>);
        return Point{speed * std::cos(angle), speed * std::sin(angle)};
    };
    for (int round = 0; round < 300; round++) {
        const Point before = round % 3 == 0 ? Point() : anyVelocity();
        const Point after = round % 3 == 1 ? Point() : anyVelocity();
        /* The share of the frame's time that has passed when the speed changes. */
        const float late = between(0, 1);
        SCOPED_TRACE(testing::Message() << "round " << round << ": " << before.x << ", " << before.y
                                        << " to " << after.x << ", " << after.y << " at " << late);
        configure();
        restart();
        size_t most = 0;
        for (int frame = -15; frame < 12; frame++) {
            const float since = static_cast<float>(frame) - late;
            const Point &velocity = since < 0 ? before : after;
            see({boxAt(3000 + velocity.x * since + between(-1, 1),
                       3000 + velocity.y * since + between(-1, 1))});
            most = std::max<size_t>(most, yard().occupancy);
        }
        EXPECT_EQ(yard().inOut, (InOutCounts{1, 0}));
        EXPECT_EQ(most, 1U);
    }
}

/* It walks from place to place, many of them at the frame's edge, and sometimes waits there. */
TEST_F(Counts, OneThatWandersInViewEntersOnceAndCrossesEachTime)
{
    zones_[0].points = {{0, 0}, {1, 0}, {1, 1}, {0, 1}};
    std::mt19937 random(2); // NOLINT: the same on every run
    const auto between = [&](float low, float high) {
        return std::uniform_real_distribution(low, high)(random);
    };
    const auto anyPlace = [&] {
        const float x = std::max(between(-100, 200), 50.0F);
        return Point{between(0, 1) < 0.5F ? x : 1000 - x,
                     std::clamp(between(-100, 1200), 100.0F, 1000.0F)};
    };
    for (int round = 0; round < 400; round++) {
        const float step = between(20, 150);
        interval_ = std::chrono::milliseconds(static_cast<int>(between(100, 500)));
        SCOPED_TRACE(testing::Message() << "round " << round << ": " << step << " pixels in "
                                        << interval_ / 1ms << " ms");
        configure();
        restart();
        Point place = anyPlace();
        InOutCounts crossings = {};
        size_t most = 0;
        const auto show = [&](int frames) {
            see({boxAt(place.x + between(-1, 1), place.y + between(-1, 1))}, frames);
            most = std::max<size_t>(most, yard().occupancy);
        };
        show(5);
        for (int leg = 0; leg < 6; leg++) {
            const Point goal = anyPlace();
            if ((place.x < 500) != (goal.x < 500))
                crossings.at(goal.x < 500 ? 1 : 0)++;
            for (bool arrived = false; !arrived;) {
                const float left = distanceBetween(place, goal);
                arrived = left <= step;
                const float share = arrived ? 1 : step / left;
                place = {std::lerp(place.x, goal.x, share), std::lerp(place.y, goal.y, share)};
                show(1);
            }
            if (between(0, 1) < 0.3F)
                show(static_cast<int>(between(1, 12)));
        }
        show(5);
        EXPECT_EQ(yard().inOut, (InOutCounts{1, 0}));
        EXPECT_EQ(gate().inOut, crossings);
        EXPECT_EQ(most, 1U);
    }
}

TEST_F(Counts, OneThatSetsOffAbruptlyCrossesTheLineBesideIt)
{
    see({boxAt(450, 500)}, 20);
    for (int frame = 1; frame < 5; frame++)
        see({boxAt(static_cast<float>(450 + 120 * frame), 500)});
    EXPECT_EQ(gate().inOut, (InOutCounts{1, 0}));
    EXPECT_EQ(yard().inOut, (InOutCounts{1, 0}));
}

TEST_F(Counts, OneThatDartsToAndFroCrossesEachTime)
{
    interval_ = 500ms;
    see({boxAt(270, 500)}, 3);
    for (const float x : {470.0F, 670.0F, 470.0F, 270.0F, 470.0F, 670.0F, 470.0F, 270.0F, 270.0F})
        see({boxAt(x, 500)});
    EXPECT_EQ(gate().inOut, (InOutCounts{2, 2}));
}

TEST_F(Counts, OneThatComesInAsAnotherGoesOutBesideItIsAnother)
{
    for (int frame = 0; frame <= 8; frame++)
        see({boxAt(static_cast<float>(670 + 40 * frame), 300)});
    for (int frame = 0; frame <= 8; frame++)
        see({boxAt(static_cast<float>(990 - 40 * frame), 420)});
    EXPECT_EQ(yard().inOut[0], 2U);
}

TEST_F(Counts, OneThatAppearsAndStandsBesideAVanishedOneIsAnother)
{
    see({boxAt(600, 500)}, 30);
    see({boxAt(750, 500)}, 10);
    see({boxAt(600, 500), boxAt(750, 500)}, 10);
    EXPECT_EQ(yard().inOut, (InOutCounts{2, 0}));
    EXPECT_EQ(yard().occupancy, 2U);
}

TEST_F(Counts, AZonesOwnClassesGoByTheMajority)
{
    zones_[0].classes = lines_[0].classes = {{"car"}};
    configure();
    drive([&](float x, int frame) {
        const bool flips = frame / 6 == 2;
        see({boxAt(x, 300, flips ? "truck" : "car"), boxAt(x, 700, flips ? "car" : "truck")});
    });
    EXPECT_EQ(gate().inOut, (InOutCounts{1, 0}));
    EXPECT_EQ(yard().inOut, (InOutCounts{1, 0}));
    for (const Event &event : events_)
        EXPECT_EQ(event.box.y2, 300);
}

TEST_F(Counts, WhereObjectsVanishForGoodTheyAreNotWaitedFor)
{
    std::vector<uint64_t> afterwards;
    for (int visit = 0; visit < 5; visit++) {
        drive([&](float x, int) { see({boxAt(x, 500)}); });
        see({});
        afterwards.push_back(yard().occupancy);
        see({}, 30);
    }
    EXPECT_EQ(afterwards.front(), 1U);
    EXPECT_EQ(afterwards.back(), 0U);
}

TEST_F(Counts, ThousandsCountWhateverTheLimitOnReports)
{
    limit_ = 100;
    Detections found;
    for (int row = 0; row < 50; row++) {
        for (int column = 0; column < 40; column++) {
            const Box box = Box::of(Rect{510 + 12 * column, 19 * row, 10, 16});
            found.push_back({{"net", 0, "nut"}, 0.9F, box});
        }
    }
    see(found, 2);
    outage();
    see(found, 2);
    EXPECT_EQ(yard().occupancy, 2000U);
    EXPECT_EQ(yard().inOut, (InOutCounts{2000, 0}));
}

TEST_F(Counts, WhatStoodStillThroughOutagesEnteredOnce)
{
    const Detections still = {boxAt(600, 300), boxAt(710, 300), boxAt(900, 800)};
    see(still, 5);
    for (int i = 0; i < 3; i++) {
        outage();
        see({still[0]}, 4);
        see(still, 30);
    }
    stamp_.epoch++;
    stamp_.time = {};
    see(still, 30);
    EXPECT_EQ(yard().inOut, (InOutCounts{3, 0}));
    EXPECT_EQ(yard().occupancy, 3U);
}

TEST_F(Counts, NothingCrossesDuringAnOutage)
{
    see({boxAt(482, 500)}, 5);
    outage();
    see({boxAt(518, 500)}, 30);
    EXPECT_EQ(gate().inOut, (InOutCounts{0, 0}));
}

TEST_F(Counts, PixelsKeepTheirPlaceWhenTheResolutionChanges)
{
    useFile();
    driveIn();
    for (const int side : {2000, 500}) {
        if (side == 500)
            restart();
        stamp_.size = {side, side};
        Detections found = {boxAt(735, 500), boxAt(300, 500)};
        for (Detection &one : found)
            one.move(Transform::between({0, 0, 1000, 1000}, Box::of(stamp_.size)));
        for (int frame = 0; frame < 30; frame++) {
            see(found);
            EXPECT_EQ(yard().occupancy, 1U);
        }
        EXPECT_EQ(gate().points[0].x, side / 2);
        EXPECT_EQ(yard().inOut, (InOutCounts{1, 0}));
    }
    EXPECT_EQ(warnings_, 0);
}

TEST(CountedObject, ItsSpeedsFollowAChangeOfResolution)
{
    CountedObject object;
    object.moveTo({0, 0, 10, 10}, 0s);
    object.moveTo({40, 0, 50, 10}, 1s);
    object.rescale(Transform::between({0, 0, 100, 100}, {0, 0, 25, 25}));
    EXPECT_FLOAT_EQ(object.velocity.x, 10);
    EXPECT_FLOAT_EQ(object.peakSpeed, 10);
}

TEST_F(Counts, PointsThatChangeWithTheResolutionStayNearestToTheirPlace)
{
    const auto redraw = [&](int side, float left, float top) {
        stamp_.size = {side, side};
        const float right = 2 * left - 50;
        zones_[0].points = {{left, top}, {right, top}, {right, right}, {left, right}};
        lines_[0].points = {{left, right}, {left, top}};
        configure();
        see({});
        EXPECT_EQ(gate().drawnOn, yard().drawnOn);
        return yard().drawnOn.width;
    };
    see({});
    EXPECT_EQ(redraw(3000, 510, 10), 1000);
    EXPECT_EQ(redraw(500, 520, 20), 1000);
    EXPECT_EQ(redraw(900, 470, 18), 900);
    EXPECT_EQ(redraw(1800, 900, 40), 1800);
    EXPECT_EQ(redraw(3000, 200, 100), 3000);
}

TEST_F(Counts, AChangeOfOnePlaceResetsNothing)
{
    driveIn();
    const auto since = yard().since;
    configure();
    see({boxAt(735, 500)});
    zones_[0].dwell = 1s;
    zones_.insert(zones_.begin(), {"all", {{0, 0}, {1, 0}, {1, 1}, {0, 1}}});
    lines_[0].points = {{900, 1000}, {900, 0}};
    configure();
    see({boxAt(735, 500)}, 5);
    EXPECT_EQ(tallies_.at("all").inOut, (InOutCounts{1, 0}));
    EXPECT_EQ(gate().inOut, (InOutCounts{1, 0}));
    EXPECT_EQ(std::ranges::count(events_, EventType::Dwell, &Event::type), 1);

    zones_.erase(zones_.begin());
    configure();
    see({boxAt(735, 500)}, 5);
    EXPECT_EQ(yard().inOut, (InOutCounts{1, 0}));
    EXPECT_EQ(yard().since, since);

    zones_[0].points[0].x = zones_[0].points[3].x = 900;
    configure();
    see({boxAt(735, 500)}, 2);
    EXPECT_EQ(yard().inOut, (InOutCounts{1, 1}));
    EXPECT_EQ(yard().occupancy, 0U);
}

/* People cross the frame. The detector scatters, misses one in ten, and makes some up. */
TEST_F(Counts, OccupancyIsCloserToTheTruthThanWithNoTracker)
{
    std::mt19937 random(1); // NOLINT: the same on every run
    const auto between = [&](float low, float high) {
        return std::uniform_real_distribution(low, high)(random);
    };
    const auto isInYard = [](const Detection &one) { return one.box.centre().x >= 500; };
    std::vector<std::pair<Point, float>> walkers;
    int64_t ours = 0;
    int64_t untracked = 0;
    for (int frame = 0; frame < 1000; frame++) {
        if (const bool rightwards = frame % 30 == 0; frame % 15 == 0)
            walkers.push_back({{rightwards ? 50.0F : 950.0F, between(150, 950)},
                               between(8, 20) * (rightwards ? 1.0F : -1.0F)});
        int64_t truth = 0;
        Detections found;
        for (auto &[place, speed] : walkers) {
            place.x += speed;
            if (place.x < 50 || place.x > 950)
                continue;
            truth += isInYard(boxAt(place.x, place.y)) ? 1 : 0;
            if (between(0, 1) > 0.1F)
                found.push_back(boxAt(place.x + between(-6, 6), place.y + between(-6, 6)));
        }
        if (between(0, 1) < 0.1F)
            found.push_back(boxAt(between(50, 950), between(150, 950), "car", 0.35F));
        see(found);
        ours += std::abs(static_cast<int64_t>(yard().occupancy) - truth);
        untracked += std::abs(std::ranges::count_if(found, isInYard) - truth);
    }
    EXPECT_LT(2 * ours, untracked);
}

} // namespace
} // namespace nnpipe::test
