/* Limits of a zone's occupancy, counts for each interval, and the ground's homography. */

#include <random>

#include "zones/counts_fixture.h"
#include "zones/ground_plane.h"
#include "zones/intervals.h"

namespace nnpipe::test {
namespace {

class Limits : public Counts
{
protected:
    Limits()
    {
        zones_[0].moreThan = 1;
        zones_[0].limitDelay = 3s;
        configure();
    }

    /* As in "start >1". */
    std::vector<std::string> changes() const
    {
        std::vector<std::string> texts;
        for (const Event &event : events_) {
            const OccupancyChange &one = event.occupancy;
            if (event.type == EventType::Occupancy)
                texts.push_back(fmt::format("{} {}{}", one.ends ? "end" : "start",
                                            one.isMoreThan ? ">" : "<", one.limit));
        }
        return texts;
    }

    const Detections one_ = {boxAt(600, 500)};
    const Detections two_ = {boxAt(600, 500), boxAt(850, 800)};
};

using testing::ElementsAre;
using testing::IsEmpty;

TEST_F(Limits, AZoneThatIsTooFullForLongEnoughSaysSoOnceAndSaysWhenThatEnds)
{
    see(two_, 25);
    EXPECT_THAT(changes(), IsEmpty());
    see(two_, 100);
    EXPECT_THAT(changes(), ElementsAre("start >1"));
    see(one_, 80);
    EXPECT_THAT(changes(), ElementsAre("start >1", "end >1"));
}

TEST_F(Limits, AnOutageIsNoTimeInWhichAZoneWasEmpty)
{
    zones_[0].fewerThan = 1;
    configure();
    see({}, 15);
    outage();
    see({}, 10);
    EXPECT_THAT(changes(), IsEmpty());
    see({}, 10);
    EXPECT_THAT(changes(), ElementsAre("start <1"));
}

TEST_F(Limits, OneThatHasBeenPassedOutlivesARestartAndEndsWithItsRule)
{
    useFile();
    see(two_, 50);
    restart();
    see(two_, 50);
    EXPECT_THAT(changes(), ElementsAre("start >1"));
    zones_[0].moreThan = 5;
    configure();
    see(two_);
    EXPECT_THAT(changes(), ElementsAre("start >1", "end >1"));
    EXPECT_GT(events_.back().duration, 9s);
}

TEST(OccupancyLimit, AMomentOnTheOtherSideDecidesNothing)
{
    const ZoneSpec spec = {.moreThan = 2, .limitDelay = 5s};
    const auto changesWith = [&](OccupancyLimit &limit, int usual, int rare) {
        int changes = 0;
        for (int frame = 0; frame < 600; frame++)
            changes += limit.update(spec, frame % 10 == 0 ? rare : usual, 100ms) ? 1 : 0;
        return changes;
    };
    OccupancyLimit limit(true);
    EXPECT_EQ(changesWith(limit, 2, 3), 0);
    EXPECT_EQ(changesWith(limit, 3, 2), 1);
    EXPECT_EQ(changesWith(limit, 2, 3), 1);
}

TEST(Intervals, ADayEndsAtLocalMidnightAlsoWhenSummerTimeBegins)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    const auto midnight =
        std::chrono::sys_days(std::chrono::year(2027) / 3 / 27).time_since_epoch() - 1h;
    ZoneCounts counts;
    std::vector<std::chrono::milliseconds> lengths;
    for (auto time = midnight + 0min; time < midnight + 80h; time += 10min) {
        if (const auto ended = advanceInterval(counts, time, 24h, true))
            lengths.push_back(ended->end - ended->start);
    }
    EXPECT_THAT(lengths, ElementsAre(24h, 23h, 24h));
    unsetenv("TZ");
    tzset();
}

TEST(Intervals, TheyNeverOverlapWhenTheirLengthChangesAndTheirHistoryIsBounded)
{
    std::mt19937 random(3);
    ZoneCounts counts;
    std::chrono::milliseconds length = 1s;
    for (std::chrono::milliseconds time = {}; time < 2h; time += 70ms) {
        if (random() % 300 == 0)
            length = std::array{1s, 2s, 5s, 60s}[random() % 4];
        const auto ended = advanceInterval(counts, time, length, false);
        ASSERT_LE(counts.interval.start, time);
        ASSERT_GT(counts.interval.end, time);
        ASSERT_TRUE(!ended || ended->end == counts.interval.start) << time.count();
    }
    EXPECT_EQ(counts.history->size(), kMostKeptIntervals);
}

TEST(GroundPlane, ItUndoesAnyCamerasPerspective)
{
    std::mt19937 random(1);
    std::uniform_real_distribution<float> any(-1, 1);
    for (int trial = 0; trial < 200; trial++) {
        const float slant = 0.01F * any(random);
        const float depth = 0.1F + 0.05F * any(random);
        const float mirror = trial % 2 ? 1 : -1;
        const auto inPicture = [&](Point ground) {
            const float distance = 1 + slant * ground.x + depth * ground.y;
            return Point{640 + mirror * 60 * ground.x / distance, 100 + 600 / distance};
        };
        const std::vector<Point> corners = {{-4, 0}, {5, 1}, {4 + any(random), 20}, {-3, 18}};
        std::vector<Point> points;
        std::ranges::transform(corners, std::back_inserter(points), inPicture);
        const GroundPlane plane(points, corners);
        const Point wanted = {8 * any(random), 20 + 20 * any(random)};
        const Point found = plane.positionOf(inPicture(wanted)).value_or(Point{99, 99});
        EXPECT_NEAR(found.x, wanted.x, 0.01);
        EXPECT_NEAR(found.y, wanted.y, 0.01);
        EXPECT_FALSE(plane.positionOf({640, 90})) << "the sky is not on the ground";
    }
}

} // namespace
} // namespace nnpipe::test
