/* Counts that outlive a restart. */
#include <csignal>
#include <fstream>
#include <thread>

#include <sys/resource.h>
#include <sys/stat.h>

#include "zones/counts_file.h"
#include "zones/counts_fixture.h"

namespace nnpipe::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

bool eventually(const std::function<bool()> &holds)
{
    for (int tries = 0; tries < 6000 && !holds(); tries++)
        std::this_thread::sleep_for(10ms);
    return holds();
}

/* As the time of the restart in the file says, so that the machine's speed does not matter. */
class Restart : public Counts
{
protected:
    void restartAfter(std::chrono::milliseconds downtime)
    {
        restart();
        SavedCounts saved = onDisk();
        saved.time = std::chrono::system_clock::now() - downtime;
        writeFile(file_, formatCounts(saved));
    }
};

TEST_F(Restart, ABriefOneLosesNoCrossingOrEntryWhereverTheObjectIs)
{
    useFile();
    uint64_t passes = 0;
    for (const AnchorPoint anchor : {AnchorPoint::Bottom, AnchorPoint::Center}) {
        lines_[0].anchor = anchor;
        configure();
        for (int stop = 3; stop < 20; stop++) {
            drive([&](float x, int frame) {
                if (frame == stop)
                    restartAfter(500ms);
                if (frame < stop || frame >= stop + 4)
                    see({boxAt(x, 500), boxAt(1000 - x, 800, "bus")});
            });
            see({}, 40);
            passes++;
            ASSERT_EQ(gate().classes, (ByClass{{"bus", {0, passes}}, {"car", {passes, 0}}}))
                << stop;
            ASSERT_EQ(yard().inOut, (InOutCounts{2 * passes, 2 * passes})) << stop;
        }
    }
}

TEST_F(Restart, TheNextObjectBehindALineIsNotTheLastOneGoingBack)
{
    useFile();
    uint64_t passes = 0;
    for (int stop = 12; stop < 17; stop++) {
        drive([&](float x, int frame) {
            if (frame <= stop)
                see({boxAt(x, 500)});
        });
        const InOutCounts before = gate().inOut;
        restartAfter(500ms);
        drive([&](float x, int frame) {
            if (frame >= 8)
                see({boxAt(x, 500)});
        });
        see({}, 40);
        ASSERT_EQ(gate().inOut, (InOutCounts{before[0] + 1, 0})) << stop;
        passes++;
    }
    EXPECT_GT(gate().inOut[0], passes);
}

TEST_F(Restart, NorDoesOneWhoseLengthTheVideoDoesNotShow)
{
    useFile();
    uint64_t passes = 0;
    for (const auto &[downtime, missed] : {std::pair(1ms, 4), {1500ms, 0}}) {
        for (int stop = 8; stop < 16; stop++) {
            drive([&](float x, int frame) {
                if (frame == stop)
                    restartAfter(downtime);
                if (frame < stop || frame >= stop + missed)
                    see({boxAt(x, 500)});
            });
            see({}, 40);
            ASSERT_EQ(gate().inOut, (InOutCounts{++passes, 0})) << stop;
        }
    }
}

TEST_F(Restart, AnObjectThatStopsAtTheEdgeDuringOneDoesNotEnterAgain)
{
    useFile();
    drive([&](float x, int) { see({boxAt(x + 165, 500)}); });
    ASSERT_EQ(yard().inOut, (InOutCounts{1, 0}));
    restartAfter(2500ms);
    for (int frame = 0; frame < 40; frame++)
        see({boxAt(900, 500)});
    EXPECT_EQ(yard().inOut, (InOutCounts{1, 0}));
}

TEST_F(Restart, AnObjectThatSetsOffAroundABriefOneDoesNotEnterAgain)
{
    useFile();
    for (uint64_t steps = 0; steps < 8; steps++) {
        const auto placeAt = [](uint64_t step) { return 560 + 18 * static_cast<float>(step); };
        see({boxAt(placeAt(0), 500)}, 30);
        for (uint64_t step = 1; step <= steps; step++)
            see({boxAt(placeAt(step), 500)});
        restartAfter(600ms);
        for (uint64_t step = steps + 6; step < 20; step++)
            see({boxAt(placeAt(step), 500)});
        ASSERT_EQ(yard().inOut, (InOutCounts{steps + 1, steps}));
        see({}, 80);
    }
}

TEST_F(Restart, TheJournalOfAStillSceneShowsWhenItWasLastSeen)
{
    useFile();
    see({boxAt(700, 500)}, 30);
    const auto settled = std::chrono::system_clock::now();
    EXPECT_TRUE(eventually([&] {
        see({boxAt(700, 500)});
        return peekAtCountsFile(file_).time > settled;
    }));
    EXPECT_LE(onDisk().time, settled);
}

TEST_F(Restart, WhereAnObjectWalksIsSavedForACrash)
{
    useFile();
    for (int x = 100; x <= 400; x += 15)
        see({boxAt(static_cast<float>(x), 500)});
    EXPECT_TRUE(eventually([&] {
        const std::vector<SavedCounts::Object> objects = onDisk().objects;
        return !objects.empty() && objects[0].motion && objects[0].box.centre().x > 350;
    }));
}

TEST_F(Restart, AnEventIsSavedBeforeItIsReported)
{
    useFile();
    const std::string killed = file_.string() + ".killed";
    for (uint64_t passes = 1; passes <= 6; passes++) {
        drive([&](float x, int) { see({boxAt(x, 500)}); });
        ASSERT_TRUE(eventually([&] { return isFile(file_); }));
        /* What a kill would leave. The journal is blanked only after the file has been replaced. */
        for (const char *ending : {".lock", ""}) {
            std::ifstream original(file_.string() + ending);
            std::ofstream(killed + ending) << original.rdbuf();
        }
        const SavedCounts saved = CountsFile(killed, {}).load().value_or(SavedCounts());
        const auto line = std::ranges::find_if(saved.places, &SavedCounts::Place::isLine);
        ASSERT_NE(line, saved.places.end());
        EXPECT_EQ(line->classes, (ByClass{{"car", {passes, 0}}}));
        see({}, 40);
    }
}

TEST_F(Restart, NothingCrossesDuringALongOneOrWithTheClockBehind)
{
    useFile();
    for (const std::chrono::milliseconds downtime : {20s, -20s}) {
        drive([&](float x, int frame) {
            if (frame == 11)
                restartAfter(downtime);
            if (frame < 11 || frame >= 16)
                see({boxAt(x, 500)});
        });
        see({}, 40);
    }
    EXPECT_EQ(gate().inOut, (InOutCounts{0, 0}));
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
    ZoneAnalytics other;
    other.start([](const std::string &) {});
    FrameResults results(stamp_.size);
    EXPECT_THAT([&] { other.update(settings_, stamp_, results); },
                ThrowsMessage<Error>(HasSubstr("its own counts-file")));
}

TEST_F(Counts, TheJournalKeepsRoomForAFullDisk)
{
    useFile();
    const Path journal = file_.string() + ".lock";
    driveIn();
    ASSERT_TRUE(
        eventually([&] { return hasSavedAnEntry() && readStart(journal, "journal", 1) == " "; }));
    struct stat status = {};
    ASSERT_EQ(stat(journal.c_str(), &status), 0);
    EXPECT_GE(status.st_blocks * 512, 2 * std::filesystem::file_size(file_));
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

} // namespace
} // namespace nnpipe::test
