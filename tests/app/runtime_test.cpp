/* The app as a library: its main loop, its pipelines, and a config that runs in this process. */

#include "app/runtime/application.h"
#include "app/validation/host_capabilities.h"
#include "support/scratch.h"

namespace nnpipe::test {

namespace {

using namespace std::chrono_literals;
using app::Clock;

/* No test waits this long unless it fails. */
Clock::time_point farOff()
{
    return Clock::now() + 60s;
}

class Runtime : public testing::Test
{
protected:
    Runtime() { app::probeHost(); }

    app::LoadedConfig load(const std::string &text)
    {
        app::LoadedConfig loaded(scratch_.write("app.yaml", text), {}, app::Purpose::Running);
        for (const app::Diagnostics::Diagnostic &problem : loaded.diagnostics.sorted())
            ADD_FAILURE() << problem.text;
        return loaded;
    }

    Scratch scratch_;
    app::MainLoop loop_;
    app::Control control_{loop_};
    app::Console console_{app::Level::Error, true};
    app::Context context_{.console = console_, .loop = loop_, .control = control_};
};

TEST_F(Runtime, AWakeDuringTheHandlerRunsItAgainButNotWithinItself)
{
    std::string calls;
    loop_.run([&] {
        calls += '(';
        if (calls.size() > 1) {
            loop_.quit();
        } else {
            const app::AsyncTask<void> task(loop_, [] {});
            EXPECT_TRUE(loop_.waitUntil(farOff(), [&] { return task.isReady(); }));
            loop_.wake();
            EXPECT_FALSE(loop_.waitUntil(Clock::now() + 2ms, [] { return false; }));
        }
        calls += ')';
    });
    EXPECT_EQ(calls, "()()");
}

TEST_F(Runtime, TheHandlerRunsOnlyAtItsDeadlineAndItsErrorLeavesTheLoop)
{
    const Clock::time_point due = Clock::now() + 50ms;
    int calls = 0;
    const auto handler = [&] {
        if (++calls == 2)
            throw Error(ErrorKind::Pipeline, "It is time.");
        loop_.wakeAt(due);
    };
    EXPECT_EQ(errorOf([&] { loop_.run(handler); }), "It is time.");
    EXPECT_GE(Clock::now(), due - 1us);
}

TEST_F(Runtime, AFailureOnTheBusWakesTheLoopAndHasItsFlowReturn)
{
    app::Pipeline pipeline("test", context_);
    /* It sends buffers without caps. */
    pipeline.deliver(pipeline.append({{"fakesrc"}, {"videoconvert"}}, nullptr),
                     {[](app::Frame) { return true; }, {}});
    pipeline.start();
    loop_.run([&] {
        if (pipeline.isDone())
            loop_.quit();
    });
    EXPECT_EQ(pipeline.failure().value_or(app::Failure()).flow, GST_FLOW_NOT_NEGOTIATED);
}

TEST_F(Runtime, ALatencyMessageIsAnswered)
{
    std::atomic<bool> answered = false;
    std::function<void()> note = [&] {
        answered = true;
        loop_.wake();
    };
    std::promise<void> finalised;
    {
        const app::Pipeline pipeline("test", context_);
        gboolean (*const onLatency)(GstBin *, gpointer) = [](GstBin *,
                                                             gpointer callback) -> gboolean {
            (*static_cast<std::function<void()> *>(callback))();
            return TRUE;
        };
        g_signal_connect(pipeline.element(), "do-latency", G_CALLBACK(onLatency), &note);
        g_object_weak_ref(
            G_OBJECT(pipeline.element()),
            [](gpointer done, GObject *) { static_cast<std::promise<void> *>(done)->set_value(); },
            &finalised);
        gst_element_post_message(pipeline.element(),
                                 gst_message_new_latency(GST_OBJECT(pipeline.element())));
        EXPECT_TRUE(loop_.waitUntil(farOff(), [&] { return answered.load(); }));
    }
    EXPECT_EQ(finalised.get_future().wait_until(farOff()), std::future_status::ready);
}

TEST_F(Runtime, AFrameKeepsAllOfItsCapsFromOnePipelineToTheNext)
{
    constexpr const char *kCaps =
        "video/x-raw,format=I420,width=64,height=48,content-light-level=(string)1000:400";
    app::Frame arrived;
    app::Pipeline second("second", console_);
    app::FrameSrc frameSrc(second, 1, false);
    const auto keep = [&](app::Frame frame) {
        arrived = std::move(frame);
        return true;
    };
    second.deliver(frameSrc.element(), {keep, {}});
    second.start();

    app::Pipeline first("first", console_);
    const auto pass = [&](app::Frame frame) {
        frame.setRate(7, 1);
        frameSrc.push(std::move(frame));
        return true;
    };
    first.deliver(
        first.append({{"videotestsrc", {{"num-buffers", "1"}}}, app::caps(kCaps)}, nullptr),
        {pass, [&] { frameSrc.end(); }});
    first.start();
    second.wait(farOff());

    ASSERT_TRUE(arrived.caps);
    EXPECT_THAT(StringPtr(gst_caps_to_string(arrived.caps.get())).get(),
                Mentions("content-light-level=(string)1000:400", "framerate=(fraction)7/1",
                         "colorimetry=(string)bt601"));
}

TEST_F(Runtime, AJobRunsToItsEndInThisProcess)
{
    app::Application application({}, console_, control_, nullptr);
    EXPECT_TRUE(application.run(load(fmt::format(R"(
inputs: {{in: {{source: videotestsrc, width: 64, height: 48, frames: 7}}}}
outputs: {{out: {{gstreamer: 'video/x-raw,format=GRAY8 ! filesink location={}'}}}}
)",
                                                 scratch_.path("out.raw")))));
    EXPECT_EQ(application.collector().summaryAsJson()["flows"][0]["frames"], 7);
    EXPECT_EQ(scratch_.read("out.raw").size(), 7 * 64 * 48);
}

TEST_F(Runtime, AnEndlessFlowIsReloadedAndStoppedThroughItsControl)
{
    constexpr const char *kConfig = R"(
inputs: {{in: {{source: videotestsrc, width: 64, height: 48}}}}
outputs: {{out: fakesink}}
flows: {{{}: [in, null, out]}}
)";
    app::StatusStore store({});
    app::Application application({}, console_, control_, &store);
    app::LoadedConfig first = load(fmt::format(kConfig, "before"));
    scratch_.write("app.yaml", fmt::format(kConfig, "after"));
    control_.requestReload();

    /* The loop's context takes a caller's own sources too. */
    std::function<void()> stopOnceReloaded = [&] {
        const std::shared_ptr<const app::AppStatus> status = store.status();
        if (status->reloads == 1 && status->flows.at(0).frames > 0)
            control_.requestStop();
    };
    const app::SourcePtr timeout(g_timeout_source_new(20));
    const auto call = [](gpointer callback) -> gboolean {
        (*static_cast<std::function<void()> *>(callback))();
        return G_SOURCE_CONTINUE;
    };
    g_source_set_callback(timeout.get(), call, &stopOnceReloaded, nullptr);
    g_source_attach(timeout.get(), loop_.context());

    EXPECT_TRUE(application.run(std::move(first)));
    EXPECT_EQ(store.status()->flows.at(0).name, "after");
}

} // namespace

} // namespace nnpipe::test
