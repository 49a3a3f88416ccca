#include <gmock/gmock.h>

#include "results/region_picker.h"
#include "results/result_ttl.h"
#include "results/tiles.h"
#include "schedule/admission.h"
#include "schedule/outage_counter.h"
#include "schedule/stream_clock.h"

namespace nnpipe {
namespace {

using std::chrono::milliseconds;
using testing::ElementsAre;
using testing::IsEmpty;

template <typename T>
Setting<T> given(T value)
{
    return {std::move(value), "the test"};
}

struct AdmissionCounts {
    int inferred = 0;
    int late = 0;
    int longestWait = 0;
    int greatestAge = 0;
};

/* A minute of frames 33 ms apart, before a model that always takes `cost` ms. */
AdmissionCounts simulate(int cost, int longestWait = 100)
{
    AdmissionCounts counts;
    int free = 0;
    int newest = 0;
    for (int now = 0; now < 60'000; now += 33) {
        const int wait = std::max(0, free - now);
        const Admission admission =
            decideAdmission({.cost = milliseconds(cost),
                             .measured = true,
                             .wait = milliseconds(wait),
                             .ownRunning = wait > 0,
                             .ownWaiting = wait > cost},
                            {.period = milliseconds(33), .longestWait = milliseconds(longestWait)});
        if (admission == Admission::Skipped)
            continue;
        free = now + wait + cost;
        if (admission == Admission::Waits) {
            counts.inferred++;
            counts.longestWait = std::max(counts.longestWait, free - now);
        } else {
            counts.late++;
            counts.greatestAge = std::max(counts.greatestAge, free - newest);
        }
        newest = now;
    }
    return counts;
}

TEST(Admission, KeepsTheModelBusyAndTheWaitWithinItsLimit)
{
    EXPECT_EQ(simulate(30).inferred, 1819);
    for (const int cost : {40, 60, 85}) {
        const AdmissionCounts counts = simulate(cost);
        EXPECT_EQ(counts.late, 0);
        EXPECT_LE(counts.longestWait, 100);
        EXPECT_GT(counts.inferred * cost, 50'000);
    }
    const AdmissionCounts slow = simulate(200);
    EXPECT_EQ(slow.inferred, 0);
    EXPECT_NEAR(slow.late, 300, 1);
    EXPECT_LE(slow.greatestAge, 2 * 200 + 33);
    EXPECT_EQ(simulate(5, 0).late, 1819);
}

/* A model that is expected to take `usual` passes over so many frames of 40 ms. */
uint64_t countedAfter(milliseconds usual, int frames, bool wasLost, milliseconds pause = {})
{
    constexpr milliseconds kPeriod(40);
    OutageCounter counter;
    Clock::time_point now;
    counter.noteSubmission(usual);
    counter.noteResult(false);
    for (int frame = 0; frame < frames; frame++)
        counter.noteFrame(true, now += frame == 1 ? kPeriod + pause : kPeriod, kPeriod);
    counter.noteResult(wasLost);
    counter.noteFrame(true, now + kPeriod, kPeriod);
    return counter.frames();
}

TEST(OutageCounter, TellsASlowModelOrAPauseFromOneThatIsLostOrStalled)
{
    EXPECT_EQ(countedAfter(milliseconds(10), 20, false), 0);
    EXPECT_EQ(countedAfter(milliseconds(2000), 100, false), 0);
    EXPECT_EQ(countedAfter(milliseconds(10), 3, false, milliseconds(60000)), 0);
    EXPECT_EQ(countedAfter(milliseconds(10), 3, true), 3);
    EXPECT_EQ(countedAfter(milliseconds(10), 30, false), 30);
    EXPECT_EQ(countedAfter(milliseconds(2000), 200, false), 200);
}

TEST(MedianRunTime, OneStallDoesNotCountAndAGuessGivesWay)
{
    MedianRunTime runTime;
    runTime.guess(milliseconds(900));
    EXPECT_EQ(runTime.perPicture(), milliseconds(900));
    for (const int took : {10, 5000, 10, 10, 5000, 10}) {
        runTime.record(milliseconds(took));
        runTime.guess(milliseconds(900));
        EXPECT_EQ(runTime.perPicture(), milliseconds(10));
    }
}

TEST(StreamClock, FollowsTimestampsAndNeverGoesBack)
{
    StreamClock clock;
    clock.setPeriod(milliseconds(40));
    const auto at = [&](std::optional<int> time) {
        return clock.stamp({}, time ? std::optional(milliseconds(*time)) : std::nullopt).time /
               milliseconds(1);
    };
    const std::vector times = {at(1000), at(1100), at(1100), at({}), at(1200), at(0), at(10)};
    EXPECT_THAT(times, ElementsAre(40, 140, 180, 220, 280, 320, 330));

    clock.setPeriod({});
    for (int frame = 0; frame < 40; frame++)
        at(200 * frame);
    EXPECT_NEAR(clock.period() / milliseconds(1), 200, 2);
}

TEST(StreamClock, AnOutageIsAGapButASlowStreamIsNot)
{
    const auto gapsIn = [](std::initializer_list<int> times) {
        StreamClock clock;
        FrameStamp last;
        for (const int time : times)
            last = clock.stamp({}, milliseconds(time));
        return last.gaps;
    };
    EXPECT_EQ(gapsIn({0, 40, 80, 2000, 2040}), 0U);
    EXPECT_EQ(gapsIn({0, 40, 80, 2200, 2240}), 1U);
    EXPECT_EQ(gapsIn({0, 5000, 10000, 25000, 30000}), 0U);
}

TEST(ResultTtl, SuitsASlowModelButNotAStall)
{
    ResultTtl life;
    life.record(milliseconds(0), milliseconds(200));
    life.record(milliseconds(200), milliseconds(9000));
    EXPECT_EQ(life.limit({}), milliseconds(1000));
    life.record(milliseconds(9000), milliseconds(11000));
    life.record(milliseconds(11000), milliseconds(13000));
    EXPECT_EQ(life.limit({}), milliseconds(6000));
    EXPECT_EQ(life.limit({.maxAge = given(300)}), milliseconds(300));
}

TEST(Tiles, CoverTheAreaWithTheOverlapAskedFor)
{
    EXPECT_THAT(
        tilesOf({10, 20, 260, 100}, {3, 1}, 0.2F),
        ElementsAre(Rect{10, 20, 101, 100}, Rect{89, 20, 101, 100}, Rect{169, 20, 101, 100}));
    for (const Rect &tile : tilesOf({5, 5, 3, 1}, {16, 16}, 0.5F)) {
        EXPECT_FALSE(tile.empty());
        EXPECT_EQ(tile.intersected({5, 5, 3, 1}), tile);
    }
}

Detection detectionOf(Box box, float score = 0.5F, int classId = 0, uint64_t objectId = 0)
{
    return {.category = {"net", classId, classId ? "car" : "person"},
            .score = score,
            .box = box,
            .objectId = objectId};
}

std::vector<Box> merged(std::vector<Detection> left, std::vector<Detection> right)
{
    std::vector<Box> boxes;
    for (const Detection &detection :
         mergeTiles({{{.source = {0, 0, 120, 100}}, std::move(left)},
                     {{.source = {80, 0, 120, 100}}, std::move(right)}}))
        boxes.push_back(detection.box);
    return boxes;
}

TEST(Tiles, AWholeBoxBeatsAPieceAndPiecesAreJoined)
{
    EXPECT_THAT(merged({detectionOf({100, 10, 120, 50}, 0.9F)}, {detectionOf({101, 11, 150, 50})}),
                ElementsAre(Box{101, 11, 150, 50}));
    EXPECT_THAT(merged({detectionOf({20, 10, 120, 50})}, {detectionOf({80, 12, 180, 52})}),
                ElementsAre(Box{20, 10, 180, 52}));
}

TEST(Tiles, NeighboursAndOtherClassesStayApart)
{
    const std::vector crowd = {detectionOf({90, 10, 104, 50}, 0.9F),
                               detectionOf({94, 10, 108, 50})};
    EXPECT_THAT(merged(crowd, crowd), ElementsAre(crowd[0].box, crowd[1].box));
    EXPECT_EQ(merged({crowd[0]}, {detectionOf(crowd[0].box, 0.5F, 1)}).size(), 2);
    EXPECT_EQ(merged({detectionOf({20, 10, 120, 40})}, {detectionOf({80, 35, 180, 70})}).size(), 2);
}

TEST(Regions, HaveTheirMarginAndShapeAndStayInTheFrame)
{
    const Box box = {10, 40, 30, 80};
    EXPECT_EQ(regionAround(box, {}, {100, 100}), (Rect{10, 40, 20, 40}));
    EXPECT_EQ(regionAround(box, {.regionMargin = given(0.25F)}, {100, 100}), (Rect{5, 30, 30, 60}));
    EXPECT_EQ(
        regionAround(box, {.regionMargin = given(0.25F), .regionSquare = given(true)}, {100, 100}),
        (Rect{0, 30, 50, 60}));
    EXPECT_TRUE(regionAround({5, 5, 5, 9}, {.regionSquare = given(true)}, {100, 100}).empty());
}

class Picking : public testing::Test
{
protected:
    Picking()
    {
        Detection car = detectionOf({50, 50, 90, 90}, 0.6F, 1, 3);
        car.children = std::make_shared<Predictions>(
            Predictions{{{detectionOf({60, 60, 64, 70}, 0.7F, 0, 4)}}});
        found_.detections = {detectionOf({0, 0, 20, 20}, 0.9F, 0, 1),
                             detectionOf({30, 0, 50, 20}, 0.8F, 0, 2), car};
        found_.tracked = true;
    }

    std::vector<uint64_t> pick(RegionPicker &picker, int time = 0)
    {
        const FrameStamp stamp = {{100, 100}, milliseconds(time)};
        std::vector<uint64_t> parents;
        for (const RegionPicker::Region &region : picker.choose(found_, stamp, area).due) {
            parents.push_back(region.parent);
            pendingTokens.push_back(picker.take(region, stamp));
        }
        return parents;
    }

    static RegionPicker pickerOf(std::vector<std::string> names, CropSettings settings = {})
    {
        settings.regions = given(ClassFilter{std::move(names)});
        return {settings, [](const std::string &) {}};
    }

    std::vector<uint64_t> pickOnce(std::vector<std::string> names,
                                   const CropSettings &settings = {})
    {
        RegionPicker picker = pickerOf(std::move(names), settings);
        return pick(picker);
    }

    Rect area = {0, 0, 100, 100};
    std::vector<std::shared_ptr<const void>> pendingTokens;

private:
    FrameResults found_;
};

TEST_F(Picking, SelectsByClassSizeAndPlaceAtAnyDepth)
{
    EXPECT_THAT(pickOnce({"person"}), ElementsAre(1, 2, 4));
    EXPECT_THAT(pickOnce({"1", "bus"}), ElementsAre(3));
    EXPECT_THAT(pickOnce({"all"}, {.regionMinSize = given(5)}), ElementsAre(1, 2, 3));
    EXPECT_THAT(pickOnce({"all"}, {.maxRegions = given(2)}), ElementsAre(1, 2));
    area = {25, 0, 75, 30};
    EXPECT_THAT(pickOnce({"all"}), ElementsAre(2));
}

TEST_F(Picking, TracksTakeTurnsUnderTheCapAndALostResultIsMadeAgain)
{
    RegionPicker picker = pickerOf({"person"}, {.maxRegions = given(2), .regionReuse = given(100)});
    EXPECT_THAT(pick(picker, 0), ElementsAre(1, 2));
    EXPECT_THAT(pick(picker, 40), ElementsAre(4));
    EXPECT_THAT(pick(picker, 80), IsEmpty());
    pendingTokens[2].reset();
    EXPECT_THAT(pick(picker, 90), ElementsAre(4));
    EXPECT_THAT(pick(picker, 100), ElementsAre(1, 2));
}

TEST(MemoryPool, ServesManyRegionsAndABatchWithoutAllocatingAgain)
{
    MemoryPool pool;
    for (int frame = 0; frame < 100; frame++) {
        std::vector<std::shared_ptr<TensorMemory>> held(40);
        std::ranges::generate(held, [&] { return pool.acquire(10'000); });
        held.push_back(pool.acquire(80'000));
    }
    EXPECT_EQ(pool.allocations(), 41);
}

} // namespace
} // namespace nnpipe
