/* Several streams on one loaded model. */

#include <deque>
#include <thread>

#include "harness.h"

namespace nnpipe::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

constexpr Size kSize = {finder::kWidth, finder::kHeight};
constexpr std::array kFormats = {"NV12", "RGB", "I420", "YUY2", "BGRx"};

BufferPtr frameWithEdge(int edge)
{
    return makeFrame("RGB", kSize, {edge, 10, 20, 20});
}

class Sharing : public Elements
{
protected:
    void TearDown() override
    {
        finder::hold(false);
        streams.clear();
        Elements::TearDown();
    }

    Stream &add(const std::string &words, const std::string &properties = "", bool live = false)
    {
        Stream &stream = streams.emplace_back();
        stream.open("nnpreproc name=pre !" + inferWith(words, "name=infer " + properties) +
                        "! nnpostproc post-messages=true track=true draw=false",
                    live);
        stream.setCaps("RGB", kSize);
        return stream;
    }

    /* Each number has a size, format, rate and path of its own. */
    static std::vector<Report> play(Stream &stream, int number)
    {
        constexpr int kFrames = 20;
        const Size size = {200 + 14 * number, 120 + 6 * number};
        const char *format = kFormats[number % kFormats.size()];
        stream.setCaps(format, size);
        for (int frame = 0; frame < kFrames; frame++) {
            const Rect rect = {5 * number + 3 * frame, 4 * number, 50, 40};
            EXPECT_EQ(
                stream.push(makeFrame(format, size, rect), frame * GST_SECOND / (10 + number)),
                GST_FLOW_OK);
        }
        std::vector<Report> reports(kFrames);
        std::ranges::generate(reports, [&] { return stream.nextReport(); });
        return reports;
    }

    /* With the model held on the first stream's frame, lines up one from each of the others. */
    std::vector<std::jthread> lineUp(const std::function<BufferPtr(int)> &frameFor)
    {
        finder::hold(true);
        EXPECT_EQ(streams[0].push(frameFor(0)), GST_FLOW_OK);
        finder::waitUntilRunning();
        std::vector<std::jthread> pushers;
        for (int i = 1; i < std::ssize(streams); i++)
            pushers.emplace_back(
                [&, i, frame = frameFor(i)]() mutable { streams[i].push(std::move(frame)); });
        waitUntil([&] { return streams[0].counter("infer", "queued") == streams.size() - 1; });
        return pushers;
    }

    std::deque<Stream> streams;
};

class SharingKind : public Sharing, public testing::WithParamInterface<const char *>
{
};

TEST_P(SharingKind, SixteenStreamsGiveTheResultsOfSixteenRuns)
{
    constexpr int kStreams = 16;
    std::vector<std::vector<Report>> alone;
    for (int number = 0; number < kStreams; number++) {
        alone.push_back(play(add(GetParam()), number));
        EXPECT_THAT(alone.back().back().tracks, ElementsAre(1));
        streams.clear();
    }

    for (int number = 0; number < kStreams; number++)
        add(GetParam());
    EXPECT_EQ(finder::loadedModels(), 1);
    std::vector<std::vector<Report>> together(kStreams);
    {
        std::vector<std::jthread> threads(kStreams);
        for (int number = 0; number < kStreams; number++)
            threads[number] =
                std::jthread([&, number] { together[number] = play(streams[number], number); });
    }
    EXPECT_EQ(together, alone);
    EXPECT_EQ(streams[0].counter("infer", "streams"), kStreams);
}

INSTANTIATE_TEST_SUITE_P(Batch, SharingKind,
                         testing::Values("uneven", "uneven_open", "uneven_four", "uneven_sham"),
                         [](const auto &kind) { return kind.param; });

TEST_F(Sharing, OtherSettingsOrAChangedFileGetACopyOfTheirOwn)
{
    add("finder");
    add("finder", "mode=live max-latency=5 fallback=false");
    EXPECT_EQ(finder::loadedModels(), 1);
    add("finder", "threads=2");
    EXPECT_EQ(finder::loadedModels(), 2);
    scratch.write("finder.bin", "trained again");
    add("finder");
    EXPECT_EQ(finder::loadedModels(), 3);
    streams.pop_front();
    EXPECT_EQ(finder::loadedModels(), 3);
    streams.pop_front();
    EXPECT_EQ(finder::loadedModels(), 2);
}

TEST_F(Sharing, DescriptionsOfOneFileShareItAndKeepTheirOwnSettings)
{
    const std::string model = "model: " + modelOf("finder");
    const auto describe = [&](const char *name, const char *settings) {
        return "model=" + scratch.write(name, model + "\npostprocess: " + settings);
    };
    Stream &lenient = add("finder", describe("lenient.yaml", "{threshold: 0.1}"));
    Stream &strict = add("finder", describe("strict.yaml", "{threshold: 1}"));
    EXPECT_EQ(finder::loadedModels(), 1);
    EXPECT_THAT(play(lenient, 0).back().boxes, SizeIs(1));
    EXPECT_THAT(play(strict, 0).back().boxes, IsEmpty());
}

TEST_F(Sharing, WaitingStreamsGoInOneBatchUpToTheLimit)
{
    for (int i = 0; i < 5; i++)
        add("open", "max-batch=3");
    for (int round = 0; round < 2; round++) {
        finder::takeRuns();
        const auto pushers = lineUp([](int i) { return frameWithEdge(10 * i); });
        finder::hold(false);
        for (int i = 0; i < 5; i++)
            EXPECT_THAT(streams[i].nextReport(), BoxesAround(Rect{10 * i, 10, 20, 20}));
    }
    EXPECT_THAT(finder::takeRuns(), ElementsAre(SizeIs(1), SizeIs(3), SizeIs(1)));
}

TEST_F(Sharing, AStreamWithManyPicturesTakesTurnsWithTheOthers)
{
    Stream &tiled = streams.emplace_back();
    tiled.open("nnpreproc tiles=1x4 !" + inferWith("finder") + "! nnpostproc post-messages=true");
    tiled.setCaps("RGB", kSize);
    add("finder");
    add("finder");
    finder::takeRuns();
    const auto pushers = lineUp([](int i) {
        return makeFrame("RGB", kSize, {10 * i, 0, 20, kSize.height});
    });
    finder::hold(false);
    tiled.nextReport();
    std::vector<int> order;
    for (const std::vector<int> &run : finder::takeRuns())
        order.push_back(run.at(0));
    EXPECT_THAT(order, ElementsAre(0, 10, 20, 0, 0, 0, 0));
}

TEST_F(Sharing, AStreamThatFailsInABatchFailsAlone)
{
    for (int i = 0; i < 4; i++)
        add("fussy_open");
    const auto pushers = lineUp([](int i) {
        return i == 2 ? makeFrame("RGB", kSize, Rect::of(kSize)) : frameWithEdge(10 * i);
    });
    finder::hold(false);
    EXPECT_THAT(streams[2].nextText(GST_MESSAGE_ERROR), Mentions("too white"));
    for (const int i : {0, 1, 3}) {
        EXPECT_THAT(streams[i].nextReport(), BoxesAround(Rect{10 * i, 10, 20, 20}));
        streams[i].process(frameWithEdge(50));
        EXPECT_THAT(streams[i].nextReport(), BoxesAround(Rect{50, 10, 20, 20}));
    }
}

TEST_F(Sharing, AModelThatRefusedOneStreamsFrameIsStillShared)
{
    add("fussy_open").process(frameWithEdge(10));
    add("fussy_open").push(makeFrame("RGB", kSize, Rect::of(kSize)));
    EXPECT_THAT(streams[1].nextText(GST_MESSAGE_ERROR), Mentions("too white"));
    add("fussy_open");
    EXPECT_EQ(finder::loadedModels(), 1);
}

TEST_F(Sharing, AStreamThatStallsFlushesOrStopsLeavesTheOthersAlone)
{
    Stream &steady = add("uneven");
    const std::vector<Report> expected = play(steady, 3);
    steady.flush();

    Stream &stalled = add("uneven");
    const gulong block = gst_pad_add_probe(
        stalled.harness->sinkpad,
        static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER),
        [](GstPad *, GstPadProbeInfo *, gpointer) { return GST_PAD_PROBE_OK; }, nullptr, nullptr);
    for (int frame = 0; frame < 3; frame++)
        ASSERT_EQ(stalled.push(frameWithEdge(frame)), GST_FLOW_OK);

    std::vector<Report> reports;
    {
        const std::jthread player([&] { reports = play(steady, 3); });
        for (int round = 0; round < 10; round++) {
            Stream &brief = add("uneven", "", round % 2 == 0);
            brief.push(frameWithEdge(1));
            brief.flush();
            brief.push(frameWithEdge(2));
            streams.pop_back();
        }
    }
    gst_pad_remove_probe(stalled.harness->sinkpad, block);
    for (Report &report : reports)
        report.frame -= expected.size();
    EXPECT_EQ(reports, expected);
}

TEST_F(Sharing, ALiveStreamGetsItsTurnAmongFilesThatNeverRest)
{
    for (int i = 0; i < 4; i++)
        gst_harness_set_drop_buffers(add("uneven").harness, TRUE);
    Stream &camera = add("uneven", "max-latency=0", true);
    std::vector<std::jthread> files(4);
    for (int i = 0; i < 4; i++)
        files[i] = std::jthread([&, i](const std::stop_token &stop) {
            while (!stop.stop_requested())
                streams[i].push(frameWithEdge(0));
        });
    waitUntil([&] {
        camera.process(frameWithEdge(30));
        return camera.counter("infer", "frames") >= 10;
    });
    EXPECT_THAT(camera.errors(), IsEmpty());
}

} // namespace
} // namespace nnpipe::test
