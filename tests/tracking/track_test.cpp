#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <set>

#include <gmock/gmock.h>

#include "track/tracker.h"

namespace nnpipe::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using Ids = std::vector<uint64_t>;

constexpr Size kFrame = {4000, 2000};
constexpr int kCar = 2;
constexpr int kTruck = 7;

Tracker::Time at(double seconds)
{
    return Tracker::Time(std::llround(seconds * 1e9));
}

/* A square of 40 pixels. */
Observation strong(double x, double y = 500, int classId = 0)
{
    const Point corner = {static_cast<float>(x), static_cast<float>(y)};
    return {{corner.x, corner.y, corner.x + 40, corner.y + 40}, 0.8F, classId, true};
}

Observation weak(double x, double y = 500)
{
    return {strong(x, y).box, 0.2F, 0, false};
}

class TrackerTest : public testing::Test
{
protected:
    Ids see(double seconds, const std::vector<Observation> &observations)
    {
        matches = tracker.update(observations, at(seconds), kFrame);
        Ids ids;
        for (const TrackMatch &match : matches)
            ids.push_back(match.id);
        return ids;
    }

    /* Calls `step` with each time from `from` up to, but not including, `to`. */
    static void during(double from, double to, double rate, const auto &step)
    {
        for (int i = 0; from + i / rate < to - 1e-6; i++)
            step(from + i / rate);
    }

    Tracker tracker{at(2)};
    std::vector<TrackMatch> matches;
};

TEST_F(TrackerTest, ConfirmsTheFirstUpdateAtOnceAndLaterObjectsWhenSeenAgain)
{
    EXPECT_THAT(see(0, {strong(900), weak(500), strong(100)}), ElementsAre(1, 0, 2));
    EXPECT_EQ(matches[1].key, 0U);
    EXPECT_THAT(see(0.1, {strong(1500), strong(2000)}), ElementsAre(0, 0));
    const uint64_t key = matches[1].key;
    EXPECT_NE(key, 0U);
    EXPECT_NE(key, matches[0].key);
    EXPECT_THAT(see(0.2, {strong(2002)}), ElementsAre(3));
    EXPECT_EQ(matches[0].key, key);
}

TEST_F(TrackerTest, WeakObservationsContinueATrackButNeverConfirmOne)
{
    see(0, {strong(100)});
    see(0.1, {strong(100), strong(900)});
    during(0.2, 1.5, 10, [&](double t) {
        EXPECT_THAT(see(t, {weak(100), weak(900), weak(1500)}), ElementsAre(1, 0, 0));
    });
}

TEST_F(TrackerTest, AnObjectThatStaysWeakIsNoLongerReportedButKeepsItsId)
{
    see(0, {strong(100)});
    during(0.1, 8, 10, [&](double t) { see(t, {weak(100)}); });
    EXPECT_EQ(matches[0].id, 0U);
    EXPECT_NE(matches[0].key, 0U);
    EXPECT_THAT(see(8, {strong(100)}), ElementsAre(1));
}

TEST_F(TrackerTest, APostThatBarelyReachesTheThresholdIsReportedOnlyThen)
{
    Observation post = strong(100);
    int reported = 0;
    for (int frame = 0; frame < 100; frame++) {
        post.strong = frame % 3 == 0;
        post.score = post.strong ? 0.31F : 0.29F;
        reported += see(0.1 * frame, {post})[0] != 0 && !post.strong && frame > 30 ? 1 : 0;
    }
    EXPECT_EQ(reported, 0);
}

TEST_F(TrackerTest, ATrackDoesNotStayOnAWeakBoxThatWasThereBefore)
{
    during(0, 2, 10, [&](double t) { see(t, {strong(100 + 50 * t), weak(200)}); });
    during(2, 3, 10, [&](double t) { EXPECT_THAT(see(t, {weak(200)}), ElementsAre(0)); });
}

TEST_F(TrackerTest, AnObjectsOwnBoxesAreNotTakenForBackground)
{
    Observation truck = weak(101);
    truck.classId = kTruck;
    during(0, 5, 10, [&](double t) { see(t, {strong(100), truck, strong(900)}); });
    Observation tall = weak(900);
    tall.box.y2 += 36;
    see(5, {weak(100), truck, tall});
    tall.box.y2 -= 24;
    see(5.1, {weak(100), truck, tall});
    EXPECT_THAT(see(5.2, {weak(100), truck, weak(900)}), ElementsAre(1, 0, 2));
}

TEST_F(TrackerTest, AStrongObservationGoesBeforeAWeakOneOnTheSameObject)
{
    during(0, 1, 10, [&](double t) { see(t, {strong(100)}); });
    EXPECT_THAT(see(1, {weak(100), strong(104)}), ElementsAre(0, 1));
}

class TrackerAtRate : public TrackerTest, public testing::WithParamInterface<double>
{
};

INSTANTIATE_TEST_SUITE_P(Rates, TrackerAtRate, testing::Values(1, 2.5, 10, 30, 120));

TEST_P(TrackerAtRate, ObjectsThatCrossKeepTheirIds)
{
    during(0, 10, GetParam(), [&](double t) {
        ASSERT_THAT(see(t, {strong(100 + 50 * t), strong(630 - 50 * t, 505)}), ElementsAre(1, 2));
    });
}

TEST_P(TrackerAtRate, AnIdSurvivesAnOcclusion)
{
    during(0, 6, GetParam(), [&](double t) {
        if (t > 3 && t < 4.5)
            see(t, {});
        else
            ASSERT_THAT(see(t, {strong(100 + 60 * t)}), ElementsAre(1));
    });
}

TEST_P(TrackerAtRate, PredictsSteadyMotion)
{
    during(0, 3, GetParam(), [&](double t) { see(t, {strong(100 + 60 * t, 500 - 30 * t)}); });
    see(3, {strong(280, 410)});
    const Box box = tracker.predict(matches[0].key, strong(280, 410).box, at(3.5));
    EXPECT_NEAR(box.x1, 310, 2);
    EXPECT_NEAR(box.y1, 395, 2);
}

TEST_P(TrackerAtRate, PredictionOfAStandingObjectStaysWithinItsJitter)
{
    std::mt19937 random(1);
    const auto jitter = [&] { return static_cast<float>(random() % 401) / 100 - 2; };
    during(0, 10, GetParam(), [&](double t) {
        Observation seen = strong(500 + jitter(), 500 + jitter());
        seen.box.x2 += jitter();
        ASSERT_THAT(see(t, {seen}), ElementsAre(1));
        const Box box = tracker.predict(matches[0].key, seen.box, at(t + 0.5));
        EXPECT_LT(std::hypot(box.x1 - seen.box.x1, box.y1 - seen.box.y1), 4) << t;
        EXPECT_NEAR(box.width(), seen.box.width(), 0.01);
    });
}

TEST_F(TrackerTest, FollowsUnevenUpdatesAroundACircle)
{
    double t = 0;
    for (int round = 0; round < 20; round++) {
        for (const double step : {0.008, 0.3, 0.033, 0.5, 0.1}) {
            t += step;
            ASSERT_THAT(see(t, {strong(500 + 100 * std::cos(t), 500 + 100 * std::sin(t))}),
                        ElementsAre(1));
        }
    }
}

TEST_F(TrackerTest, FollowsASmallFastObjectFromItsSecondObservation)
{
    see(0, {});
    for (int i = 1; i < 12; i++) {
        const Observation seen = strong(100 + 70 * i);
        const Ids ids = see(0.233 * i, {seen});
        EXPECT_EQ(matches[0].key, 1U);
        if (i < 2)
            continue;
        EXPECT_NEAR(tracker.predict(1, seen.box, at(0.233 * (i + 1))).x1, seen.box.x1 + 70, 7);
        EXPECT_TRUE(i < 3 || ids[0] == 1) << i;
    }
}

TEST_F(TrackerTest, KeepsASmallFastObjectThatBrakesAndTurnsBack)
{
    during(0, 15, 1 / 0.233, [&](double t) {
        ASSERT_THAT(see(t, {strong(500 + 300 * std::sin(t))}), ElementsAre(1)) << t;
    });
}

TEST_F(TrackerTest, PredictionComesToRestWithItsObject)
{
    during(0, 2.5, 10, [&](double t) { see(t, {strong(100 + 100 * std::min(t, 2.0))}); });
    EXPECT_NEAR(tracker.predict(matches[0].key, strong(300).box, at(2.9)).x1, 300, 5);
}

TEST_F(TrackerTest, ForgetsAnObjectAfterItsMemory)
{
    see(0, {strong(100)});
    during(0.1, 2.3, 10, [&](double t) { see(t, {}); });
    EXPECT_THAT(see(2.3, {strong(100)}), ElementsAre(0));
    EXPECT_THAT(see(2.4, {strong(100)}), ElementsAre(2));
}

TEST_F(TrackerTest, SurvivesTwoMissedUpdatesThatAreSecondsApart)
{
    see(0, {strong(100)});
    see(5, {strong(100)});
    see(10, {});
    see(15, {});
    EXPECT_THAT(see(20, {strong(102)}), ElementsAre(1));
}

TEST_F(TrackerTest, ConfirmsAnObjectWhenUpdatesAreSecondsApart)
{
    see(0, {});
    see(5, {strong(100)});
    see(10, {strong(101)});
    EXPECT_THAT(see(15, {strong(100)}), ElementsAre(1));
}

TEST_F(TrackerTest, OneThatLeavesDoesNotPassItsIdToOneThatEnters)
{
    during(0, 2, 10, [&](double t) { see(t, {strong(190 - 100 * t)}); });
    during(2, 3, 10, [&](double t) { see(t, {}); });
    see(3, {strong(0)});
    EXPECT_THAT(see(3.1, {strong(10)}), ElementsAre(2));
}

TEST_F(TrackerTest, KeepsOneIdWhenTheClassFlips)
{
    for (int i = 0; i < 20; i++)
        EXPECT_THAT(see(i * 0.1, {strong(100 + 5 * i, 500, i % 7 > 4 ? kTruck : kCar)}),
                    ElementsAre(1));
}

TEST_F(TrackerTest, ABoxReportedUnderTwoClassesForAMomentGetsOneId)
{
    during(0, 1, 10, [&](double t) { see(t, {strong(100, 500, kCar)}); });
    during(1, 1.4, 10, [&](double t) {
        EXPECT_THAT(see(t, {strong(101, 500, kTruck), strong(100, 500, kCar)}), ElementsAre(0, 1));
    });
    EXPECT_THAT(see(1.4, {strong(101, 500, kTruck)}), ElementsAre(1));
}

TEST_F(TrackerTest, ClassesDoNotStealEachOthersTracks)
{
    during(0, 1, 10, [&](double t) { see(t, {strong(100, 500, 0), strong(106, 500, 1)}); });
    EXPECT_THAT(see(1, {strong(104, 500, 0), strong(102, 500, 1)}), ElementsAre(1, 2));
    EXPECT_THAT(see(1.1, {strong(102, 500, 1)}), ElementsAre(2));
    EXPECT_THAT(see(1.2, {strong(100, 520, kCar)}), ElementsAre(0));
}

TEST_F(TrackerTest, TheSameFrameAgainIsNoNewEvidence)
{
    see(0, {strong(100)});
    EXPECT_THAT(see(0, {strong(500), strong(100)}), ElementsAre(2, 1));
    see(0.1, {strong(110), strong(900)});
    const std::vector<TrackMatch> first = matches;
    const Box expected = tracker.predict(first[0].key, strong(110).box, at(0.5));
    for (int i = 0; i < 10; i++) {
        see(0.1, {});
        EXPECT_THAT(see(0.1, {strong(110), strong(900)}), ElementsAre(1, 0));
        EXPECT_EQ(matches[1].key, first[1].key);
    }
    EXPECT_EQ(tracker.predict(first[0].key, strong(110).box, at(0.5)), expected);
}

TEST_F(TrackerTest, ForgetKeepsCountingAndResetStartsAgainWithNewKeys)
{
    see(100, {strong(100)});
    tracker.forget();
    EXPECT_THAT(see(0, {strong(100)}), ElementsAre(2));
    tracker.reset();
    EXPECT_THAT(see(0, {strong(100)}), ElementsAre(1));
    EXPECT_EQ(matches[0].key, 3U);
    EXPECT_EQ(tracker.predict(1, strong(7).box, at(1)), strong(7).box);
}

TEST_F(TrackerTest, DegenerateBoxesAndTimesHarmNothing)
{
    const float nan = std::numeric_limits<float>::quiet_NaN();
    const float infinite = std::numeric_limits<float>::infinity();
    const std::vector<Observation> observations = {
        {{5, 5, 5, 5}},        {{9, 9, 1, 1}},          {{nan, 0, 9, 9}},
        {{0, 0, infinite, 9}}, {{-3e38F, 0, 3e38F, 9}}, {{0, 0, 1e-20F, 1e-20F}},
        {{0, 0, 1e7F, 1e7F}},  {strong(100).box, nan}};
    for (const double t : {-9e9, 0.0, 1e-9, 2e-9, 1.0, 0.5, 9e9}) {
        const Ids ids = see(t, observations);
        EXPECT_THAT(std::span(ids).first(5), Each(0));
        EXPECT_NE(ids.back(), 0U);
        for (size_t i = 5; i < observations.size(); i++) {
            const Box box =
                tracker.predict(matches[i].key, observations[i].box, Tracker::Time::max());
            EXPECT_TRUE(std::isfinite(box.x1 + box.y1 + box.x2 + box.y2)) << t << ' ' << i;
        }
    }
}

TEST_F(TrackerTest, FollowsAThousandNeighboursInAnyOrder)
{
    for (int step = 0; step < 4; step++) {
        std::vector<Observation> observations;
        Ids expected;
        for (int i = 0; i < 1000; i++) {
            const int object = i * (1 + 10 * step) % 1000;
            const int row = object / 40;
            observations.push_back(strong(100 + object % 40 * 30 + 4 * step, 100 + row * 30));
            expected.push_back(object + 1);
        }
        ASSERT_EQ(see(step * 0.1, observations), expected);
    }
}

TEST_F(TrackerTest, AStackOfEqualBoxesStartsNoFurtherTracks)
{
    const std::vector<Observation> stack(100, strong(100));
    const Ids first = see(0, stack);
    EXPECT_THAT(see(0.1, stack), testing::UnorderedElementsAreArray(first));
}

TEST_F(TrackerTest, KeepsABoundedNumberOfTracksHoweverLongItsMemory)
{
    tracker = Tracker(Tracker::Time::max());
    std::vector<Observation> observations;
    for (int i = 0; i < 5000; i++)
        observations.push_back(strong(i * 1000));
    see(0, observations);
    see(0.1, {});
    see(0.2, {});
    EXPECT_THAT(see(0.3, {observations.front(), observations.back()}), ElementsAre(0, 5000));
}

TEST_F(TrackerTest, ClutterGivesTheSameDistinctKeysOnEveryRun)
{
    const auto run = [&] {
        tracker = Tracker(at(2));
        std::mt19937 random(2);
        Ids all;
        during(0, 5, 10, [&](double t) {
            std::vector<Observation> observations;
            for (int i = 0; i < 20; i++)
                observations.push_back(strong(static_cast<double>(random() % 900)));
            see(t, observations);
            std::set<uint64_t> keys;
            for (const TrackMatch &match : matches) {
                EXPECT_TRUE(keys.insert(match.key).second);
                all.insert(all.end(), {match.key, match.id});
            }
        });
        return all;
    };
    EXPECT_EQ(run(), run());
}

double bestByTrial(std::span<const Pairing> pairings, unsigned rows = 0, unsigned columns = 0)
{
    if (pairings.empty())
        return 0;
    const unsigned row = 1U << pairings[0].row;
    const unsigned column = 1U << pairings[0].column;
    const double without = bestByTrial(pairings.subspan(1), rows, columns);
    if ((rows & row) || (columns & column))
        return without;
    return std::max(without, pairings[0].gain +
                                 bestByTrial(pairings.subspan(1), rows | row, columns | column));
}

TEST(Assignment, FindsWhatTryingEveryChoiceFinds)
{
    std::mt19937 random(3);
    Assignment assignment;
    for (int round = 0; round < 500; round++) {
        const int rows = 1 + round % 7;
        const int columns = 1 + round % 6;
        std::vector<Pairing> pairings;
        for (int i = 0; i < rows * columns; i++)
            if (random() % 3 != 0)
                pairings.push_back({i / columns, i % columns, static_cast<double>(random() % 20)});
        double sum = 0;
        std::set<int> taken;
        for (const int chosen : assignment.solve(pairings, rows, columns)) {
            if (chosen == Assignment::kNone)
                continue;
            sum += pairings[chosen].gain;
            ASSERT_TRUE(taken.insert(pairings[chosen].column).second);
        }
        ASSERT_EQ(sum, bestByTrial(pairings)) << round;
    }
}

} // namespace
} // namespace nnpipe::test
