/* Order, flushing, pools, latency and failures. */

#include <thread>

#include "harness.h"

namespace nnpipe::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Size kSize = {192, 128};

Rect rectNumber(int number)
{
    return {10 * (number % 12), 20, 40, 50};
}

BufferPtr frameNumber(int number)
{
    BufferPtr frame = makeFrame("NV12", kSize, rectNumber(number));
    GST_BUFFER_PTS(frame.get()) = number;
    return frame;
}

void waitForEos(GstHarness *harness)
{
    for (;;) {
        const EventPtr event(gst_harness_pull_event(harness));
        ASSERT_TRUE(event);
        if (GST_EVENT_TYPE(event.get()) == GST_EVENT_EOS)
            return;
    }
}

class Streaming : public Elements
{
protected:
    void SetUp() override
    {
        start();
        setCaps("NV12", kSize);
    }

    /* Leaves the first frame in the model, and the second waiting for it. */
    void stallWith(int first, int second)
    {
        finder::hold(true);
        ASSERT_EQ(push(frameNumber(first)), GST_FLOW_OK);
        finder::waitUntilRunning();
        ASSERT_EQ(push(frameNumber(second)), GST_FLOW_OK);
    }

    void expectNext(int number)
    {
        EXPECT_EQ(GST_BUFFER_PTS(pull().get()), number);
        const Report report = nextReport();
        EXPECT_EQ(report.pts, number);
        EXPECT_THAT(report, BoxesAround(rectNumber(number)));
    }
};

TEST_F(Streaming, PreparesTheNextFrameWhileTheModelRuns)
{
    process(frameNumber(0));
    nextReport();
    stallWith(1, 2);
    EXPECT_EQ(counter("pre", "frames"), 3);
    EXPECT_EQ(gst_harness_buffers_received(harness), 1);
    finder::hold(false);
    expectNext(1);
    expectNext(2);
}

TEST_F(Streaming, RunsTheModelWhileDownstreamIsBusy)
{
    process(frameNumber(0));
    nextReport();
    const gulong block = gst_pad_add_probe(
        harness->sinkpad,
        static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER),
        [](GstPad *, GstPadProbeInfo *, gpointer) { return GST_PAD_PROBE_OK; }, nullptr, nullptr);
    ASSERT_EQ(push(frameNumber(1)), GST_FLOW_OK);
    nextReport();

    finder::hold(true);
    ASSERT_EQ(push(frameNumber(2)), GST_FLOW_OK);
    finder::waitUntilRunning();
    finder::hold(false);
    EXPECT_EQ(gst_harness_buffers_received(harness), 1);
    gst_pad_remove_probe(harness->sinkpad, block);
    EXPECT_EQ(GST_BUFFER_PTS(pull().get()), 1);
    expectNext(2);
}

TEST_F(Streaming, KeepsFramesAndEventsInOrderAndReusesTensors)
{
    std::vector<std::string> seen;
    gst_pad_add_probe(
        harness->sinkpad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
        [](GstPad *, GstPadProbeInfo *probe, gpointer data) {
            auto &order = *static_cast<std::vector<std::string> *>(data);
            if (GST_IS_BUFFER(probe->data))
                order.push_back(std::to_string(GST_BUFFER_PTS(probe->data)));
            else if (GST_EVENT_TYPE(probe->data) == GST_EVENT_GAP)
                order.emplace_back("gap");
            return GST_PAD_PROBE_OK;
        },
        &seen, nullptr);

    std::vector<std::string> sent;
    for (int i = 0; i < 100; i++) {
        ASSERT_EQ(push(frameNumber(i)), GST_FLOW_OK);
        sent.push_back(std::to_string(i));
        if (i % 3 == 0) {
            gst_harness_push_event(harness, gst_event_new_gap(i, 1));
            sent.emplace_back("gap");
        }
    }
    gst_harness_push_event(harness, gst_event_new_eos());
    waitForEos(harness);
    EXPECT_EQ(seen, sent);
    for (int i = 0; i < 100; i++)
        expectNext(i);
    /* Four inputs, and four outputs for three frames and the warm-up, though 100 were kept. */
    EXPECT_LE(counter("infer", "tensor-allocations"), 4 + 4 * 4);
}

TEST_F(Streaming, EachFrameKeepsItsTimestampAndResultWhateverTheTimestampsDo)
{
    const std::array<GstClockTime, 8> times = {
        50, 50, 20, GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE, 0, G_MAXINT64, 1};
    for (size_t i = 0; i < times.size(); i++) {
        BufferPtr frame = frameNumber(i);
        GST_BUFFER_PTS(frame.get()) = times[i];
        ASSERT_EQ(push(std::move(frame)), GST_FLOW_OK);
    }
    for (size_t i = 0; i < times.size(); i++) {
        EXPECT_EQ(GST_BUFFER_PTS(pull().get()), times[i]);
        EXPECT_THAT(nextReport(), BoxesAround(rectNumber(i)));
    }
}

TEST_F(Streaming, InstancesRunAtOnceAndFramesLeaveInOrder)
{
    close();
    open("nnpreproc !" + inferWith("uneven", "name=infer instances=3") +
         "! nnpostproc post-messages=true");
    setCaps("NV12", kSize);
    EXPECT_EQ(finder::loadedModels(), 3);
    finder::takeRuns();
    finder::hold(true);
    for (int i = 0; i < 3; i++)
        ASSERT_EQ(push(frameNumber(i)), GST_FLOW_OK);
    size_t begun = 0;
    waitUntil([&] { return (begun += finder::takeRuns().size()) == 3; });
    finder::hold(false);

    for (int i = 3; i < 200; i++)
        ASSERT_EQ(push(frameNumber(i)), GST_FLOW_OK);
    for (int i = 0; i < 200; i++)
        expectNext(i);
}

TEST_F(Streaming, InstancesInWorkersShareAFramesTilesWithNoCopy)
{
    close();
    open("nnpreproc tiles=3x2 !" + inferWith("uneven", "name=infer instances=2 isolation=process") +
         "! nnpostproc post-messages=true");
    setCaps("NV12", kSize);
    for (int i = 0; i < 30; i++)
        ASSERT_EQ(push(frameNumber(i)), GST_FLOW_OK);
    for (int i = 0; i < 30; i++)
        expectNext(i);
    EXPECT_EQ(counter("infer", "tensor-copies"), 0);
}

TEST_F(Streaming, AFailureAmongInstancesIsOneError)
{
    close();
    open("nnpreproc tiles=3x2 !" + inferWith("uneven fussy", "instances=3") + "! nnpostproc");
    setCaps("NV12", kSize);
    push(makeFrame("NV12", kSize, {0, 0, 100, 128}));
    gst_harness_push_event(harness, gst_event_new_eos());
    waitForEos(harness);
    EXPECT_THAT(errors(), ElementsAre(Mentions("too white")));
}

TEST_F(Streaming, TheEndWaitsForFramesInFlight)
{
    stallWith(1, 2);
    gst_harness_push_event(harness, gst_event_new_eos());
    finder::hold(false);
    waitForEos(harness);
    EXPECT_EQ(gst_harness_buffers_received(harness), 2);
    expectNext(1);
    expectNext(2);
}

TEST_F(Streaming, EndsAStreamWithNoFrames)
{
    gst_harness_push_event(harness, gst_event_new_eos());
    waitForEos(harness);
    EXPECT_THAT(errors(), IsEmpty());
}

TEST_F(Streaming, AFlushDropsFramesInFlightButNotNewCaps)
{
    process(frameNumber(0));
    nextReport();
    stallWith(1, 2);
    gst_harness_push_event(
        harness,
        gst_event_new_caps(CapsPtr(gst_caps_from_string(capsOf("RGB", {100, 100}).c_str())).get()));
    flush();
    finder::hold(false);

    ASSERT_EQ(push(makeFrame("RGB", {100, 100}, rectNumber(3)), 3), GST_FLOW_OK);
    EXPECT_EQ(GST_BUFFER_PTS(pull().get()), 3);
    const Report report = nextReport();
    EXPECT_EQ(report.frame, 1);
    EXPECT_THAT(report, BoxesAround(rectNumber(3)));
    EXPECT_EQ(gst_harness_buffers_received(harness), 2);
}

TEST_F(Streaming, AFlushWakesAWaitingUpstream)
{
    process(frameNumber(0));
    stallWith(1, 2);
    GstFlowReturn result = GST_FLOW_OK;
    std::thread upstream([&] { result = push(frameNumber(3)); });
    while (counter("pre", "frames") < 4)
        std::this_thread::yield();
    gst_harness_push_event(harness, gst_event_new_flush_start());
    upstream.join();
    EXPECT_EQ(result, GST_FLOW_FLUSHING);
}

TEST_F(Streaming, AsksForTheBuffersThatItHolds)
{
    gst_pad_add_probe(
        harness->sinkpad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
        [](GstPad *, GstPadProbeInfo *probe, gpointer) {
            if (GST_QUERY_TYPE(probe->data) != GST_QUERY_ALLOCATION)
                return GST_PAD_PROBE_OK;
            gst_query_add_allocation_pool(GST_QUERY(probe->data), nullptr, 1000, 1, 2);
            return GST_PAD_PROBE_HANDLED;
        },
        nullptr, nullptr);
    const QueryPtr query(gst_query_new_allocation(
        CapsPtr(gst_caps_from_string(capsOf("NV12", kSize).c_str())).get(), TRUE));
    ASSERT_TRUE(gst_pad_peer_query(harness->srcpad, query.get()));
    guint least = 0;
    guint most = 0;
    gst_query_parse_nth_allocation_pool(query.get(), 0, nullptr, nullptr, &least, &most);
    EXPECT_EQ(least, 4);
    EXPECT_EQ(most, 5);
}

TEST_F(Streaming, RunsOnAPoolOfOneBuffer)
{
    gst_harness_set_drop_buffers(harness, TRUE);
    const ObjectPtr<GstBufferPool> pool(gst_buffer_pool_new());
    GstStructure *config = gst_buffer_pool_get_config(pool.get());
    gst_buffer_pool_config_set_params(config, nullptr, kSize.width * kSize.height * 3 / 2, 1, 1);
    gst_buffer_pool_set_config(pool.get(), config);
    gst_buffer_pool_set_active(pool.get(), TRUE);

    for (uint64_t i = 0; i < 30; i++) {
        GstBuffer *buffer = nullptr;
        ASSERT_EQ(gst_buffer_pool_acquire_buffer(pool.get(), &buffer, nullptr), GST_FLOW_OK);
        gst_buffer_memset(buffer, 0, 0, gst_buffer_get_size(buffer));
        ASSERT_EQ(push(BufferPtr(buffer)), GST_FLOW_OK);
    }
    for (uint64_t i = 0; i < 30; i++)
        EXPECT_EQ(nextReport().frame, i);
    gst_buffer_pool_set_active(pool.get(), FALSE);
}

TEST_F(Streaming, DeclaresAtLeastTheTimeThatTheModelTakes)
{
    gst_harness_set_upstream_latency(harness, 7 * GST_MSECOND);
    gst_element_set_state(element("infer").get(), GST_STATE_READY);
    gst_util_set_object_arg(G_OBJECT(element("infer").get()), "mode", "every-frame");
    gst_harness_set_live(harness, TRUE);
    gst_element_set_state(element("infer").get(), GST_STATE_PLAYING);
    finder::hold(true);
    ASSERT_EQ(push(frameNumber(0)), GST_FLOW_OK);
    finder::waitUntilRunning();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    finder::hold(false);
    pull();

    EXPECT_TRUE(MessagePtr(gst_bus_pop_filtered(bus.get(), GST_MESSAGE_LATENCY)));
    EXPECT_GE(gst_harness_query_latency(harness), 107 * GST_MSECOND);
}

TEST_F(Streaming, AppliesAThresholdFromTheNextFrame)
{
    process(frameNumber(0));
    EXPECT_EQ(nextReport().boxes.size(), 1);
    g_object_set(element("post").get(), "threshold", 0.8, nullptr);
    process(frameNumber(1));
    EXPECT_THAT(nextReport().boxes, IsEmpty());
    g_object_set(element("post").get(), "threshold", -1.0, nullptr);
    process(frameNumber(2));
    EXPECT_EQ(nextReport().boxes.size(), 1);
}

/* A pipeline shuts down from its end, so upstream runs on for a moment. */
TEST_F(Streaming, AStoppedNninferRefusesFramesAndQueriesInSilence)
{
    gst_element_set_state(element("infer").get(), GST_STATE_READY);
    EXPECT_FALSE(gst_pad_peer_query(harness->srcpad, QueryPtr(gst_query_new_drain()).get()));
    EXPECT_EQ(push(frameNumber(0)), GST_FLOW_FLUSHING);
    EXPECT_THAT(errors(), IsEmpty());
}

/* An element's source pad stops before its sink pad. */
TEST_F(Streaming, AnEventThatMeetsAStoppingNninferIsNoError)
{
    process(frameNumber(0));
    const ObjectPtr<GstPad> source(gst_element_get_static_pad(element("infer").get(), "src"));
    gst_pad_set_active(source.get(), FALSE);
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_harness_push_event(harness, gst_event_new_segment(&segment));
    EXPECT_EQ(push(frameNumber(1)), GST_FLOW_FLUSHING);
}

TEST_F(Streaming, ABadValueWhilePlayingIsOnlyAWarning)
{
    g_object_set(element("post").get(), "max-detections", 0, nullptr);
    process(frameNumber(0));
    EXPECT_TRUE(MessagePtr(gst_bus_pop_filtered(bus.get(), GST_MESSAGE_WARNING)));
    EXPECT_EQ(nextReport().boxes.size(), 1);
}

TEST_F(Streaming, FollowsAnNninferThatRestartsAlone)
{
    ASSERT_EQ(push(frameNumber(0)), GST_FLOW_OK);
    expectNext(0);
    gst_element_set_state(element("infer").get(), GST_STATE_NULL);
    g_object_set(element("infer").get(), "model", scratch.write("other.bin", "other").c_str(),
                 nullptr);
    gst_element_set_state(element("infer").get(), GST_STATE_PLAYING);
    ASSERT_EQ(push(frameNumber(1)), GST_FLOW_OK);
    expectNext(1);
}

TEST_F(Streaming, AFailedInferenceIsOneErrorAndStopsUpstream)
{
    finder::setFailing(true);
    int pushed = 0;
    while (pushed < 10 && push(frameNumber(pushed)) == GST_FLOW_OK)
        pushed++;
    EXPECT_LT(pushed, 10);
    gst_harness_push_event(harness, gst_event_new_eos());
    waitForEos(harness);
    EXPECT_THAT(errors(), ElementsAre(Mentions("finder.bin", "the accelerator fell over")));
}

TEST_F(Streaming, ReportsADownstreamFailureThatCameAfterTheLastFrame)
{
    process(frameNumber(0));
    gst_pad_set_chain_function(harness->sinkpad, [](GstPad *, GstObject *, GstBuffer *buffer) {
        gst_buffer_unref(buffer);
        return GST_FLOW_NOT_NEGOTIATED;
    });
    stallWith(1, 2);
    gst_harness_push_event(harness, gst_event_new_eos());
    finder::hold(false);
    waitForEos(harness);
    EXPECT_EQ(errors().size(), 1);
}

TEST_F(Streaming, TheSameElementsRunAfterEachKindOfBadInput)
{
    const std::string good = scratch.path("finder.bin");
    const std::vector<std::tuple<const char *, const char *, std::string, const char *>> faults = {
        {"infer", "model", scratch.path("missing.onnx"), good.c_str()},
        {"infer", "model", scratch.write("empty.onnx", ""), good.c_str()},
        {"infer", "backend", "tflite", "finder"},
        {"pre", "size", "10x10", nullptr},
        {"pre", "mean", "abc", nullptr},
        {"post", "labels", scratch.path("missing.txt"), nullptr},
        {"post", "decoder", "yolox", nullptr},
    };
    const auto restartWith = [&](const char *name, const char *property, const char *value) {
        gst_element_set_state(harness->element, GST_STATE_NULL);
        gst_bus_set_flushing(bus.get(), FALSE);
        g_object_set(element(name).get(), property, value, nullptr);
        if (gst_element_set_state(harness->element, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
            return;
        flush();
        gst_harness_push_event(harness, gst_event_new_stream_start("again"));
        setCaps("NV12", kSize);
        push(frameNumber(5));
        gst_harness_push_event(harness, gst_event_new_eos());
        waitForEos(harness);
    };

    for (const auto &[name, property, bad, fixed] : faults) {
        SCOPED_TRACE(bad);
        restartWith(name, property, bad.c_str());
        EXPECT_THAT(errors(), ElementsAre(Mentions(bad)));
        restartWith(name, property, fixed);
        expectNext(5);
        EXPECT_THAT(errors(), IsEmpty());
    }
}

} // namespace
} // namespace nnpipe::test
