/* What an application does over months, in whole pipelines: seeks, restarts and new branches. */

#include <filesystem>
#include <fstream>
#include <random>
#include <thread>

#include <sys/wait.h>

#include "harness.h"
#include "reading.h"

namespace nnpipe::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr const char *kSource = "videotestsrc name=source pattern=black ";
constexpr const char *kCaps = " ! video/x-raw,format=GRAY8,width=96,height=64,framerate=100/1 ! ";

/* A sanitized worker takes long to start, so the full number waits for the slow suites there. */
int roundsOf(int full)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    return g_getenv("NNPIPE_TEST_ALL") ? full : full / 10;
#else
    return full;
#endif
}

/* The picture changes with each minute of the stream, and seeks go from minute to minute. */
Rect rectAt(GstClockTime time)
{
    return {static_cast<int>(time / (60 * GST_SECOND) % 5) * 16, 16, 16, 32};
}

struct Usage {
    size_t threads;
    size_t descriptors;
    bool children;

    static Usage now()
    {
        const auto entriesIn = [](const char *folder) -> size_t {
            return std::distance(std::filesystem::directory_iterator(folder), {});
        };
        siginfo_t child = {};
        return {entriesIn("/proc/self/task"), entriesIn("/proc/self/fd"),
                waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0};
    }

    /* GLib keeps an idle thread in its pool for half a second, and after that as an unused one. */
    static Usage settled()
    {
        for (Usage last = {}, present = now();; last = std::exchange(present, now())) {
            if (present == last && g_thread_pool_get_num_unused_threads() == 0)
                return present;
            g_thread_pool_stop_unused_threads();
            std::this_thread::sleep_for(std::chrono::milliseconds(700));
        }
    }

    bool operator==(const Usage &) const = default;
    friend std::ostream &operator<<(std::ostream &out, const Usage &usage)
    {
        return out << usage.threads << " threads, " << usage.descriptors
                   << " descriptors, children: " << usage.children;
    }
};

class Lifetime : public Elements, public testing::WithParamInterface<const char *>
{
protected:
    void TearDown() override
    {
        dismantle();
        Elements::TearDown();
    }

    void build(const std::string &line)
    {
        pipeline.reset(GST_ELEMENT(gst_object_ref_sink(gst_parse_launch(line.c_str(), nullptr))));
        bus.reset(gst_element_get_bus(pipeline.get()));
        watch(find("source").get(), "src", [](GstPad *, GstPadProbeInfo *probe, gpointer) {
            GstBuffer *frame = GST_PAD_PROBE_INFO_BUFFER(probe);
            const Rect rect = rectAt(GST_BUFFER_PTS(frame));
            for (int y = rect.y; y < rect.bottom(); y++)
                gst_buffer_memset(frame, y * 96 + rect.x, 0xff, rect.width);
            return GST_PAD_PROBE_OK;
        });
    }

    void dismantle()
    {
        if (pipeline)
            gst_element_set_state(pipeline.get(), GST_STATE_NULL);
        pipeline.reset();
        bus.reset();
    }

    ObjectPtr<GstElement> find(const char *name, GstElement *bin = nullptr) const
    {
        return ObjectPtr<GstElement>(
            gst_bin_get_by_name(GST_BIN(bin ? bin : pipeline.get()), name));
    }

    void watch(GstElement *element, const char *pad, GstPadProbeCallback probe)
    {
        gst_pad_add_probe(ObjectPtr<GstPad>(gst_element_get_static_pad(element, pad)).get(),
                          GST_PAD_PROBE_TYPE_BUFFER, probe, this, nullptr);
    }

    /* Any box must be that of the frame's own minute. */
    void checkFramesAt(GstElement *sink)
    {
        watch(sink, "sink", [](GstPad *, GstPadProbeInfo *probe, gpointer data) {
            GstBuffer *frame = GST_PAD_PROBE_INFO_BUFFER(probe);
            const std::vector<Box> boxes = boxesIn(resultsOn(frame).get());
            if (!boxes.empty()) {
                EXPECT_THAT(boxes, ElementsAre(Near(rectAt(GST_BUFFER_PTS(frame)))));
                static_cast<Lifetime *>(data)->answered++;
            }
            return GST_PAD_PROBE_OK;
        });
    }

    void waitForAnAnswer()
    {
        waitUntil([this, before = answered.load()] { return answered > before; });
    }

    void waitAMoment(int mostMicroseconds)
    {
        std::this_thread::sleep_for(std::chrono::microseconds(random() % mostMicroseconds));
    }

    void reach(GstState state)
    {
        gst_element_set_state(pipeline.get(), state);
        ASSERT_EQ(gst_element_get_state(pipeline.get(), nullptr, nullptr, 60 * GST_SECOND),
                  GST_STATE_CHANGE_SUCCESS);
    }

    ObjectPtr<GstElement> pipeline;
    std::atomic<int> answered = 0;
    std::minstd_rand random;
};

using Seeks = Lifetime;

TEST_P(Seeks, NeverHangAndLetNoEarlierResultThrough)
{
    build(std::string(kSource) + kCaps + "nnpreproc !" +
          inferWith("takes 20", std::string("isolation=process ") + GetParam()) +
          "! nnpostproc track=true ! fakesink name=sink sync=true");
    checkFramesAt(find("sink").get());
    for (int seek = 0; seek < 200; seek++) {
        /* Playing and paused in turn, some while the last seek is still under way. */
        if (seek % 10 == 0) {
            ASSERT_NO_FATAL_FAILURE(reach(seek % 20 ? GST_STATE_PAUSED : GST_STATE_PLAYING));
        }
        ASSERT_TRUE(gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                            (seek * 7 % 11) * 60 * GST_SECOND));
        if (seek % 20 == 5)
            waitForAnAnswer();
        waitAMoment(30'000);
    }
    reach(GST_STATE_PLAYING);
    waitForAnAnswer();
    EXPECT_THAT(errors(), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Mode, Seeks,
                         testing::Values("mode=every-frame", "mode=live max-latency=5"));

/* In place of a capsfilter, which itself can refuse caps while it is being stopped. */
void fixCapsOf(GstElement *source)
{
    gst_pad_add_probe(
        ObjectPtr<GstPad>(gst_element_get_static_pad(source, "src")).get(),
        GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
        [](GstPad *, GstPadProbeInfo *probe, gpointer) {
            GstQuery *query = GST_PAD_PROBE_INFO_QUERY(probe);
            if (GST_QUERY_TYPE(query) != GST_QUERY_CAPS)
                return GST_PAD_PROBE_OK;
            const CapsPtr caps(gst_caps_from_string(
                "video/x-raw,format=GRAY8,width=96,height=64,framerate=100/1"));
            gst_query_set_caps_result(query, caps.get());
            return GST_PAD_PROBE_HANDLED;
        },
        nullptr, nullptr);
}

/* The first round starts what the process keeps for good. */
void expectNothingLeftBy(const std::function<void(int round)> &cycle)
{
    cycle(0);
    const Usage before = Usage::settled();
    for (int round = 1; round <= roundsOf(1000); round++)
        cycle(round);
    EXPECT_EQ(Usage::settled(), before);
    EXPECT_FALSE(before.children);
}

using Cycles = Lifetime;

TEST_P(Cycles, OfStartAndStopLeaveNothingBehind)
{
    const auto cycle = [&](int round) {
        /* Some pipelines are used again, and some are stopped while they are starting. */
        if (!pipeline) {
            build(std::string(kSource) + "! nnpreproc !" + inferWith("finder", GetParam()) +
                  "! nnpostproc track=true text-size=0 results=" + scratch.path("results") +
                  " ! fakesink name=sink");
            fixCapsOf(find("source").get());
            checkFramesAt(find("sink").get());
        }
        gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
        round % 2 ? waitAMoment(1000) : waitForAnAnswer();
        gst_element_set_state(pipeline.get(), GST_STATE_READY);
        EXPECT_THAT(errors(), IsEmpty()) << round;
        gst_element_set_state(pipeline.get(), GST_STATE_NULL);
        if (round % 4 == 0)
            dismantle();
    };
    expectNothingLeftBy(cycle);
}

TEST_F(Lifetime, CapsAreNotRefusedBetweenTheStoppingOfTwoPads)
{
    for (const char *factory : {"nnpreproc", "nnpostproc"}) {
        const ObjectPtr<GstElement> element(
            GST_ELEMENT(gst_object_ref_sink(gst_element_factory_make(factory, nullptr))));
        const ObjectPtr<GstPad> inlet(gst_element_get_static_pad(element.get(), "sink"));
        const CapsPtr caps(
            gst_caps_from_string("video/x-raw,format=GRAY8,width=96,height=64,framerate=1/1"));
        gst_element_set_state(element.get(), GST_STATE_PAUSED);
        gst_pad_send_event(inlet.get(), gst_event_new_stream_start("stream"));
        gst_pad_set_active(
            ObjectPtr<GstPad>(gst_element_get_static_pad(element.get(), "src")).get(), FALSE);
        EXPECT_TRUE(gst_pad_send_event(inlet.get(), gst_event_new_caps(caps.get()))) << factory;
        gst_element_set_state(element.get(), GST_STATE_NULL);
    }
}

TEST_P(Cycles, OfBranchesWhilePlayingLeaveNothingBehind)
{
    build(std::string(kSource) + "is-live=true" + kCaps + "tee name=split ! queue ! fakesink");
    gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
    const ObjectPtr<GstElement> split = find("split");
    const ObjectPtr<GstPad> inlet(gst_element_get_static_pad(split.get(), "sink"));
    const std::string line = "queue ! nnpreproc !" + inferWith("finder", GetParam()) +
                             "! nnpostproc text-size=0 ! fakesink name=sink async=false";

    const auto cycle = [&](int round) {
        const ObjectPtr<GstElement> branch(GST_ELEMENT(
            gst_object_ref_sink(gst_parse_bin_from_description(line.c_str(), TRUE, nullptr))));
        checkFramesAt(find("sink", branch.get()).get());
        gst_bin_add(GST_BIN(pipeline.get()), branch.get());
        gst_element_sync_state_with_parent(branch.get());
        /* A tee's pads may change only between its frames. */
        GST_PAD_STREAM_LOCK(inlet.get());
        const ObjectPtr<GstPad> pad(gst_element_request_pad_simple(split.get(), "src_%u"));
        gst_pad_link(pad.get(),
                     ObjectPtr<GstPad>(gst_element_get_static_pad(branch.get(), "sink")).get());
        GST_PAD_STREAM_UNLOCK(inlet.get());
        round % 2 ? waitAMoment(10'000) : waitForAnAnswer();

        GST_PAD_STREAM_LOCK(inlet.get());
        gst_element_release_request_pad(split.get(), pad.get());
        GST_PAD_STREAM_UNLOCK(inlet.get());
        gst_element_set_state(branch.get(), GST_STATE_NULL);
        gst_bin_remove(GST_BIN(pipeline.get()), branch.get());
        EXPECT_THAT(errors(), IsEmpty()) << round;
    };
    expectNothingLeftBy(cycle);
}

INSTANTIATE_TEST_SUITE_P(Isolation, Cycles, testing::Values("isolation=process", "isolation=none"));

} // namespace
} // namespace nnpipe::test
