/* Counting behind the real tracker, and the counts file. zones_test.cpp has the rules of events. */
#include <atomic>
#include <csignal>
#include <fstream>
#include <random>
#include <thread>

#include <sys/resource.h>

#include <glib.h>
#include <gmock/gmock.h>

#include "base/files.h"
#include "base/handle.h"
#include "decode/settings.h"
#include "support/tracked_detector.h"
#include "zones/counts_file.h"
#include "zones/saved_counts.h"
#include "zones/zone_analytics.h"

namespace nnpipe::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Detections = std::vector<Detection>;
using ByClass = std::map<std::string, InOutCounts>;

/* A box of 100 by 100 pixels. The label's first letter stands for its class id. */
Detection boxAt(float x, float y, const char *label = "car", float score = 0.9F)
{
    return {{"net", label[0], label}, score, {x - 50, y - 100, x + 50, y}};
}

bool eventually(const std::function<bool()> &holds)
{
    for (int tries = 0; tries < 6000 && !holds(); tries++)
        std::this_thread::sleep_for(10ms);
    return holds();
}

/* The zone `yard` is the frame's right half, and `gate` is its left edge. Frames take 100 ms. */
class Counts : public testing::Test
{
protected:
    Counts()
    {
        configure();
        restart();
    }
    ~Counts() override
    {
        analytics_.reset();
        std::filesystem::remove_all(folder_);
    }

    void configure()
    {
        settings_.zones = {std::make_shared<const ZoneSpecs>(zones_), "zones"};
        settings_.lines = {std::make_shared<const ZoneSpecs>(lines_), "lines"};
    }

    void useFile() { settings_.countsFile = {file_.string(), "counts-file"}; }

    void restart()
    {
        analytics_.reset();
        analytics_ = std::make_unique<ZoneAnalytics>([this](const std::string &) { warnings_++; });
        first_ = TrackedDetector(0);
        second_ = TrackedDetector(1);
        stamp_.time = {};
    }

    void see(const Detections &found, int frames = 1, const Detections &ofSecond = {})
    {
        for (int i = 0; i < frames; i++) {
            stamp_.time += 100ms;
            FrameResults results(stamp_.size);
            Detections &all = results.detections.emplace();
            first_.infer(found, stamp_);
            second_.infer(ofSecond, stamp_);
            first_.addTo(results, stamp_.time);
            second_.addTo(results, stamp_.time);
            for (; all.size() > limit_; all.pop_back())
                results.overLimit.push_back(all.back());
            analytics_->update(settings_, stamp_, results);
            tallies_.clear();
            for (const ZoneCounts &counts : results.zoneCounts)
                tallies_[counts.spec->name] = counts;
            events_.insert(events_.end(), results.events.begin(), results.events.end());
        }
    }

    /* From left of the gate into the yard. */
    void drive(const std::function<void(float x, int frame)> &show)
    {
        for (int frame = 0; frame < 30; frame++)
            show(static_cast<float>(300 + 15 * frame), frame);
    }
    void driveIn()
    {
        drive([&](float x, int) { see({boxAt(x, 500)}); });
        see({boxAt(735, 500)}, 20);
    }

    void outage()
    {
        stamp_.time += 20s;
        stamp_.gaps++;
    }

    const ZoneCounts &yard() const { return tallies_.at("yard"); }
    const ZoneCounts &gate() const { return tallies_.at("gate"); }
    std::string text() const { return readStart(file_, "file", 1 << 20); }
    SavedCounts onDisk() const { return isFile(file_) ? parseCounts(text(), "") : SavedCounts(); }
    bool hasSavedAnEntry() const { return !onDisk().objects.empty(); }

    std::vector<ZoneSpec> zones_ = {{"yard", {{500, 0}, {1000, 0}, {1000, 1000}, {500, 1000}}}};
    std::vector<ZoneSpec> lines_ = {{"gate", {{500, 1000}, {500, 0}}}};
    const Path folder_ = Handle<char, g_free>(g_dir_make_tmp(nullptr, nullptr)).get();
    const Path file_ = folder_ / "new" / "counts.json";
    ZoneSettings settings_;
    FrameStamp stamp_ = {{1000, 1000}};
    size_t limit_ = kMostDetections;
    TrackedDetector first_;
    TrackedDetector second_;
    std::atomic<int> warnings_ = 0;
    std::unique_ptr<ZoneAnalytics> analytics_;
    std::map<std::string, ZoneCounts> tallies_;
    std::vector<Event> events_;
};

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

TEST_F(Counts, AResetOfTheFileKeepsTheZonesInTheirPlace)
{
    useFile();
    driveIn();
    restart();
    resetCountsFile(file_);
    stamp_.size = {2000, 2000};
    see({});
    EXPECT_EQ(gate().points[0].x, 1000);
    EXPECT_EQ(yard().inOut, (InOutCounts{0, 0}));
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

TEST_F(Counts, AResetKeepsTheOccupancyAndIsSavedWithoutAFrame)
{
    useFile();
    driveIn();
    const auto since = gate().since;
    std::this_thread::sleep_for(2ms);
    analytics_->requestReset();
    restart();
    see({boxAt(735, 500)}, 5);
    EXPECT_GT(gate().since, since);
    EXPECT_EQ(gate().inOut, (InOutCounts{0, 0}));
    EXPECT_EQ(yard().inOut, (InOutCounts{0, 0}));
    EXPECT_EQ(yard().occupancy, 1U);
}

TEST_F(Counts, AResetBeforeTheFirstFrameAppliesToTheFile)
{
    useFile();
    driveIn();
    restart();
    analytics_->requestReset();
    see({});
    EXPECT_EQ(gate().inOut, (InOutCounts{0, 0}));
}

TEST_F(Counts, AfterARestartOnlyWhatHasGoneLeaves)
{
    useFile();
    drive([&](float x, int) { see({boxAt(x, 500), boxAt(x, 800, "bus")}); });
    const auto since = std::chrono::floor<std::chrono::milliseconds>(yard().since);
    restart();
    events_.clear();
    see({boxAt(735, 500)}, 30);
    EXPECT_EQ(yard().classes, (ByClass{{"bus", {1, 1}}, {"car", {1, 0}}}));
    EXPECT_EQ(yard().occupancy, 1U);
    EXPECT_EQ(yard().since, since);
    EXPECT_EQ(gate().inOut, (InOutCounts{2, 0}));
    ASSERT_EQ(events_.size(), 1U);
    EXPECT_TRUE(events_[0].lost);
    EXPECT_EQ(events_[0].trackId, 2U);
}

TEST_F(Counts, WhereAnObjectComesToRestIsSavedWithoutAStop)
{
    useFile();
    driveIn();
    EXPECT_TRUE(eventually([&] {
        return hasSavedAnEntry() && onDisk().objects[0].box.iou(boxAt(735, 500).box) >= 0.6F;
    }));
}

TEST_F(Counts, AFileThatCannotBeReadIsLeftAlone)
{
    useFile();
    driveIn();
    restart();
    const std::string good = text();
    std::string later = good;
    later.replace(later.find("\"version\":1"), 11, "\"version\":2");
    for (const auto &[bad, cause] : {std::pair(good.substr(0, good.size() / 2), "not whole JSON"),
                                     {"", "not whole JSON"},
                                     {"{\"notes\": 1}", "no counts file"},
                                     {later, "has version 2"}}) {
        std::ofstream(file_) << bad;
        EXPECT_THAT([&] { see({}); },
                    ThrowsMessage<Error>(AllOf(HasSubstr(file_.string()), HasSubstr(cause),
                                               HasSubstr("delete it"))));
        analytics_->requestReset();
        restart();
        EXPECT_EQ(bad.empty() ? std::filesystem::file_size(file_) : text().compare(bad), 0U);
    }
}

TEST_F(Counts, TwoCannotShareAFile)
{
    useFile();
    see({});
    ZoneAnalytics other([](const std::string &) {});
    FrameResults results(stamp_.size);
    EXPECT_THAT([&] { other.update(settings_, stamp_, results); },
                ThrowsMessage<Error>(HasSubstr("its own counts-file")));
}

TEST_F(Counts, AFullDiskIsTriedAgain)
{
    useFile();
    see({});
    ASSERT_TRUE(eventually([&] { return isFile(file_); }));

    rlimit usual = {};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit full = {10, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &full);
    driveIn();
    const bool warned = eventually([&] { return warnings_ > 0; });
    const bool savedWhileFull = hasSavedAnEntry();
    setrlimit(RLIMIT_FSIZE, &usual);

    EXPECT_TRUE(warned);
    EXPECT_FALSE(savedWhileFull);
    EXPECT_TRUE(eventually([&] { return hasSavedAnEntry(); }));
    EXPECT_EQ(warnings_, 1);
    std::ignore = std::signal(SIGXFSZ, handler);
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
