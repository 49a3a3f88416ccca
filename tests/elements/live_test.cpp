/* Live mode and tracking. Ages come from timestamps, and the test decides when the model ends. */

#include <thread>

#include "harness.h"

namespace nnpipe::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Size kSize = {384, 128};
constexpr GstClockTime kPeriod = 40 * GST_MSECOND;

/* It crosses the frame at 100 pixels a second, a pixel of the model's input for each frame. */
Rect rectAt(int frame)
{
    return {4 * frame, 20, 60, 60};
}

class Live : public Elements
{
protected:
    void begin(const std::string &infer, const std::string &post = "", bool live = true)
    {
        open("nnpreproc name=pre !" + inferWith("finder", "name=infer " + infer) +
                 "! nnpostproc name=post post-messages=true " + post,
             live);
        setCaps("NV12", kSize);
        finder::takeRuns();
    }

    Report show(int frame, const Rect &rect)
    {
        EXPECT_EQ(push(makeFrame("NV12", kSize, rect), frame * kPeriod), GST_FLOW_OK);
        EXPECT_TRUE(pull());
        return nextReport();
    }

    Report show(int frame) { return show(frame, rectAt(frame)); }

    /* Shows a frame, and leaves the model at work on it for so long that no other is admitted. */
    Report showAndStall(int frame)
    {
        finder::hold(true);
        Report report = show(frame);
        finder::waitUntilRunning();
        std::this_thread::sleep_for(std::chrono::milliseconds(250));
        return report;
    }

    void finishRun()
    {
        const uint64_t runs = counter("infer", "runs");
        finder::hold(false);
        waitUntil([&] { return counter("infer", "runs") > runs; });
    }

    /* Leaves the results of frames 0, 2, 4, 6 and 8 in, and the model stalled on frame 10. */
    void learnMotion()
    {
        for (int frame = 0; frame < 10; frame += 2) {
            finder::hold(true);
            show(frame);
            finder::waitUntilRunning();
            finishRun();
        }
        showAndStall(10);
    }
};

TEST_F(Live, AFrameWaitsForAModelThatIsInTime)
{
    begin("max-latency=60000");
    for (int frame = 0; frame < 20; frame++) {
        const Report report = show(frame);
        EXPECT_EQ(report.status, "inferred");
        EXPECT_EQ(report.age, 0);
        EXPECT_THAT(report, BoxesAround(rectAt(frame)));
        EXPECT_THAT(report.tracks, ElementsAre(0));
    }
    EXPECT_EQ(counter("infer", "skipped"), 0);
}

TEST_F(Live, FramesPassABusyModelUnpreparedAndItThenTakesTheNewest)
{
    begin("");
    EXPECT_EQ(showAndStall(0).status, "skipped");
    for (int frame = 1; frame <= 5; frame++) {
        const Report report = show(frame);
        EXPECT_EQ(report.status, "skipped");
        EXPECT_THAT(report.boxes, IsEmpty());
    }
    EXPECT_EQ(counter("pre", "frames"), 1);
    EXPECT_EQ(counter("pre", "skipped"), 5);
    EXPECT_EQ(counter("infer", "skipped"), 5);

    finishRun();
    const Report report = showAndStall(6);
    EXPECT_EQ(report.status, "predicted");
    EXPECT_EQ(report.age, 240);
    EXPECT_THAT(report, BoxesAround(rectAt(0)));
    EXPECT_THAT(finder::takeRuns(), ElementsAre(ElementsAre(0), ElementsAre(6)));
}

TEST_F(Live, AFrameThatWasPreparedInVainGivesWayToANewerOne)
{
    begin("max-latency=0");
    finder::hold(true);
    show(0);
    finder::waitUntilRunning();
    show(1);
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
    show(2);
    finishRun();
    showAndStall(3);
    EXPECT_THAT(finder::takeRuns(), ElementsAre(ElementsAre(0), ElementsAre(3)));
    EXPECT_EQ(counter("infer", "skipped"), 2);
}

TEST_F(Live, CarriedResultsMoveOnAgeAndExpire)
{
    begin("max-latency=0", "track=true");
    learnMotion();
    for (const int frame : {11, 14, 18}) {
        const Report report = show(frame);
        EXPECT_EQ(report.status, "predicted");
        EXPECT_EQ(report.age, (frame - 8) * 40);
        EXPECT_THAT(report.tracks, ElementsAre(1));
        ASSERT_EQ(report.boxes.size(), 1);
        EXPECT_NEAR(report.boxes[0].x1, rectAt(frame).x, frame - 8);
    }
    EXPECT_EQ(show(33).status, "predicted");
    const Report expired = show(34);
    EXPECT_EQ(expired.status, "skipped");
    EXPECT_THAT(expired.boxes, IsEmpty());
}

TEST_F(Live, SettingsApplyToCarriedResultsFromTheNextFrame)
{
    begin("max-latency=0");
    learnMotion();
    const auto post = element("post");
    g_object_set(post.get(), "threshold", 0.8, nullptr);
    EXPECT_THAT(show(11).boxes, IsEmpty());
    g_object_set(post.get(), "threshold", 0.5, nullptr);
    EXPECT_EQ(show(12).boxes.size(), 1);
    g_object_set(post.get(), "classes", "7", nullptr);
    EXPECT_THAT(show(13).boxes, IsEmpty());
    g_object_set(post.get(), "classes", "1,7", "max-age", 250, nullptr);
    EXPECT_EQ(show(14).boxes.size(), 1);
    EXPECT_EQ(show(15).status, "skipped");
}

TEST_F(Live, NothingIsCarriedAcrossASeek)
{
    begin("max-latency=0");
    learnMotion();
    flush();
    finishRun();
    EXPECT_EQ(showAndStall(11).status, "skipped");
}

TEST_F(Live, NothingIsCarriedToAFrameOfAnotherSize)
{
    begin("max-latency=0");
    learnMotion();
    finishRun();
    finder::hold(true);
    setCaps("RGB", {100, 100});
    process(makeFrame("RGB", {100, 100}, rectAt(0)));
    EXPECT_EQ(nextReport().status, "skipped");
}

TEST_F(Live, EndsWithoutWaitingForTheModel)
{
    begin("");
    showAndStall(0);
    gst_harness_push_event(harness, gst_event_new_eos());
    waitUntil([&] { return GST_PAD_IS_EOS(harness->sinkpad); });
}

TEST_F(Live, DeclaresItsLongestWaitAndAsksForBuffersToCoverIt)
{
    begin("max-latency=200");
    EXPECT_EQ(gst_harness_query_latency(harness), 200 * GST_MSECOND);
    const QueryPtr query(gst_query_new_allocation(
        CapsPtr(gst_caps_from_string(capsOf("NV12", kSize).c_str())).get(), TRUE));
    ASSERT_TRUE(gst_pad_peer_query(harness->srcpad, query.get()));
    guint least = 0;
    gst_query_parse_nth_allocation_pool(query.get(), 0, nullptr, nullptr, &least, nullptr);
    EXPECT_GT(least, 200 / 40 + 1);
}

TEST_F(Live, TheModeOverridesWhatTheSourceSays)
{
    begin("mode=live", "", false);
    EXPECT_EQ(showAndStall(0).status, "skipped");
    finder::hold(false);
    close();

    begin("mode=every-frame max-latency=0");
    finder::hold(true);
    ASSERT_EQ(push(makeFrame("NV12", kSize, rectAt(0)), 0), GST_FLOW_OK);
    finder::waitUntilRunning();
    finder::hold(false);
    EXPECT_EQ(nextReport().status, "inferred");
}

TEST_F(Live, AnIdOutlastsAnOcclusionAndIdsStartAgainAtASeek)
{
    begin("", "track=true track-memory=1000", false);
    for (int frame = 0; frame < 10; frame++)
        EXPECT_THAT(show(frame).tracks, ElementsAre(1));
    for (int frame = 10; frame < 22; frame++)
        EXPECT_THAT(show(frame, {}).boxes, IsEmpty());
    EXPECT_THAT(show(22).tracks, ElementsAre(1));

    for (int frame = 23; frame < 60; frame++)
        show(frame, {});
    for (int frame = 60; frame < 65; frame++)
        show(frame);
    EXPECT_THAT(show(65).tracks, ElementsAre(2));

    flush();
    EXPECT_THAT(show(66).tracks, ElementsAre(1));
}

TEST_F(Live, TracksFramesWithMissingRepeatedOrBackwardTimestamps)
{
    begin("", "track=true", false);
    const std::vector<GstClockTime> stamps = {GST_CLOCK_TIME_NONE, 9 * kPeriod, 9 * kPeriod, 0,
                                              GST_CLOCK_TIME_NONE, 2 * kPeriod};
    for (int frame = 0; frame < std::ssize(stamps); frame++) {
        ASSERT_EQ(push(makeFrame("NV12", kSize, rectAt(frame)), stamps[frame]), GST_FLOW_OK);
        const Report report = nextReport();
        EXPECT_EQ(report.status, "inferred");
        EXPECT_THAT(report.tracks, ElementsAre(1));
    }
}

TEST_F(Live, ATrailIsDrawnWhereTheObjectHasBeen)
{
    begin("", "track=true", false);
    const auto isMarked = [&](int frame) {
        EXPECT_EQ(push(makeFrame("NV12", kSize, rectAt(frame)), frame * kPeriod), GST_FLOW_OK);
        const std::vector<uint8_t> pixels = toRgbx(capsOf("NV12", kSize), pull().get());
        const Point was = Box::of(rectAt(frame - 12)).centre();
        const uint8_t *pixel = &pixels[4 * static_cast<size_t>(was.y * kSize.width + was.x)];
        return std::max({pixel[0], pixel[1], pixel[2]}) > 80;
    };
    g_object_set(element("post").get(), "trail", 2000, nullptr);
    for (int frame = 0; frame < 20; frame++)
        show(frame);
    EXPECT_TRUE(isMarked(20));
    g_object_set(element("post").get(), "trail", 0, nullptr);
    EXPECT_FALSE(isMarked(21));
}

} // namespace
} // namespace nnpipe::test
