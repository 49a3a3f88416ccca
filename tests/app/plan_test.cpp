/* Configs as the plans that run, on mock machines. */

#include "app/plan/plan.h"

#include <set>

#include "app/config/config_file.h"
#include "app/plan/signature.h"
#include "support/scratch.h"

namespace nnpipe::test {

namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::string printed(const app::Plan &plan)
{
    std::vector<std::string> variables;
    return app::launchLine(plan, variables);
}

/* Empty if it is not set. */
std::string propertyOf(const app::ElementSpec &node, const std::string &name)
{
    const auto found = std::ranges::find(node.properties, name, &app::Property::name);
    return found == node.properties.end() ? "" : found->value;
}

class Planning : public testing::Test
{
protected:
    app::Plan planOf(const std::string &text)
    {
        const std::string path = scratch_.write("app.yaml", text);
        app::Diagnostics diagnostics(path);
        const app::AppConfig config = app::readAppConfig({path}, diagnostics);
        for (const app::Diagnostics::Diagnostic &problem : diagnostics.sorted())
            ADD_FAILURE() << problem.text;

        const app::HostCapabilities host = {
            [&](const std::string &factory) { return installed_.contains(factory); },
            [](const std::string &, const std::string &) { return true; },
            [&](const std::string &) { return fragmentTraits_; },
            drmDriver_,
            windowSink_,
            "/counts"};
        const MessageCallback warn = [&](const std::string &warning) {
            warnings_.push_back(warning);
        };
        warnings_.clear();
        for (const app::InputConfig &input : config.inputs)
            app::sourceElements(input, host, warn);
        for (const app::OutputConfig &output : config.outputs)
            app::sinkElements(output, host, warn);
        std::vector<app::ModelTraits> traits;
        traits.reserve(config.models.size());
        for (const app::ModelConfig &model : config.models)
            traits.push_back({.name = model.name, .settings = model.describe(true)});
        return app::makePlan(config, traits, host);
    }

    std::string lineOf(const std::string &input, const std::string &output = "fakesink")
    {
        return printed(
            planOf(fmt::format("inputs: {{in: {}}}\noutputs: {{out: {}}}", input, output)));
    }

    Scratch scratch_;
    std::set<std::string> installed_ = {"x264enc", "jpegenc"};
    app::FragmentTraits fragmentTraits_;
    std::string drmDriver_;
    std::string windowSink_;
    std::vector<std::string> warnings_;
};

constexpr const char *kBayerCamera = "{source: /dev/video2, format: rggb12, width: 1936, height: "
                                     "1096, sen-id: imx390, subdev-id: 7, ldc: True}";

TEST_F(Planning, ABayerCameraGoesThroughTisElementsWhereTheyAre)
{
    installed_ = {"tiovxisp", "tiovxldc"};
    EXPECT_THAT(lineOf(kBayerCamera),
                Mentions("video/x-bayer,format=rggb12,width=1936,height=1096",
                         "tiovxisp sensor-name=SENSOR_SONY_IMX390_UB953_D3", "format-msb=11",
                         "/opt/imaging/imx390/", "sink_0::device=/dev/v4l-subdev7", "! tiovxldc"));
    EXPECT_THAT(warnings_, IsEmpty());

    installed_ = {"tiovxisp"};
    EXPECT_THAT(lineOf(kBayerCamera), Not(HasSubstr("tiovxldc")));
    EXPECT_THAT(warnings_, ElementsAre(Mentions("app.yaml:1", "the lens is not corrected")));
}

TEST_F(Planning, WithoutThemItIsConvertedAndSaysWhatIsLost)
{
    EXPECT_THAT(lineOf(kBayerCamera), Mentions("format=rggb12le", "! bayer2rgb"));
    EXPECT_THAT(warnings_, ElementsAre(Mentions("tiovxisp is not installed", "sen-id", "ldc")));
    EXPECT_THAT(errorOf([&] { lineOf("{source: /dev/video2, format: bggi10}"); }),
                Mentions("app.yaml:1", "tiovxisp", "TI board"));
}

TEST_F(Planning, ACamerasFormatChoosesItsCaps)
{
    const std::string jpeg = lineOf("{source: /dev/video-usb-cam0, format: jpeg, framerate: 0.5}");
    EXPECT_THAT(jpeg, Mentions("device=/dev/video-usb-cam0",
                               "'image/jpeg,width=1280,height=720,framerate=1/2;", "! decodebin"));
    EXPECT_THAT(lineOf("{source: /dev/video0, format: yuyv, width: 640, height: 480}"),
                Mentions("video/x-raw,format=YUY2,width=640,height=480,framerate=30/1;"));
    const std::string anyRaw = lineOf("{source: /dev/video0, format: yuv}");
    EXPECT_THAT(anyRaw, HasSubstr("'video/x-raw,width=1280,height=720,framerate=30/1;"));
    EXPECT_THAT(anyRaw, Not(testing::AnyOf(HasSubstr("format="), HasSubstr("jpeg"))));
    EXPECT_THAT(lineOf("{source: 'libcamera:/base/imx219@10', framerate: 30000/1001}"),
                Mentions("libcamerasrc", "/base/imx219@10", "format=NV12", "framerate=30000/1001"));
}

TEST_F(Planning, AHardwareEncoderComesFirstUnlessAnotherIsNamed)
{
    const std::string output = "{sink: out.mp4, bitrate: 2000000, gop-size: 15";
    EXPECT_THAT(lineOf("videotestsrc", output + "}"),
                Mentions("! x264enc", "bitrate=2000 key-int-max=15"));

    installed_.insert("v4l2h264enc");
    EXPECT_THAT(lineOf("videotestsrc", output + "}"),
                Mentions("! v4l2h264enc", "video_bitrate=2000000,video_gop_size=15"));
    EXPECT_THAT(lineOf("videotestsrc", output + ", encoder: x264enc}"), HasSubstr("! x264enc"));
    EXPECT_THAT(warnings_, IsEmpty());

    lineOf("videotestsrc", output + ", encoder: omxh264enc}");
    EXPECT_THAT(warnings_, ElementsAre(Mentions("'omxh264enc' is not installed", "v4l2h264enc")));

    installed_.clear();
    EXPECT_THAT(errorOf([&] { lineOf("videotestsrc", "out.mp4"); }), HasSubstr("plugins-ugly"));
}

TEST_F(Planning, KmssinkGetsTheDriverThatHasAMonitor)
{
    EXPECT_THAT(errorOf([&] { lineOf("videotestsrc", "kmssink"); }),
                Mentions("app.yaml:2", "no monitor", "sink: out.mp4"));

    drmDriver_ = "tidss";
    EXPECT_THAT(lineOf("videotestsrc", "{sink: kmssink, connector: 40}"),
                Mentions("kmssink driver-name=tidss", "connector-id=40", "sync=false"));
    EXPECT_THAT(lineOf("videotestsrc", "{sink: kmssink, connector: 0}"),
                Not(HasSubstr("connector-id")));

    windowSink_ = "waylandsink";
    EXPECT_THAT(lineOf("videotestsrc", "kmssink"), HasSubstr("! waylandsink"));
    EXPECT_THAT(warnings_, ElementsAre(HasSubstr("in a window")));
}

TEST_F(Planning, RealTimeSpreadsThroughSharedOutputsAndNoFurther)
{
    const app::Plan plan = planOf(R"(
inputs: {cam: /dev/video0, mixed: a.mp4, further: b.mp4, alone: c.mp4}
outputs:
  first: {sink: 1.mp4, layout: grid}
  second: {sink: 2.mp4, layout: grid}
  third: 3.mp4
flows:
  a: [further, null, second]
  b: [mixed, null, second]
  c: [mixed, null, first]
  d: [cam, null, first]
  e: [alone, null, third]
)");
    for (const app::SourcePlan &source : plan.sources)
        EXPECT_EQ(source.realTime, source.config.name != "alone") << source.config.name;
}

TEST_F(Planning, FlowsWithTheSameInputAndModelShareAnInferencePipeline)
{
    const app::Plan plan = planOf(R"(
inputs: {a: a.mp4, b: b.mp4}
models: {m: m.onnx, n: n.onnx}
outputs: {one: 1.mp4, two: 2.mp4}
flows: {f: [a, m, one], g: [a, m, two], h: [a, n], i: [b, m]}
)");
    std::vector<size_t> renders;
    renders.reserve(plan.inferences.size());
    for (const app::InferencePlan &inference : plan.inferences)
        renders.push_back(inference.renders.size());
    EXPECT_THAT(renders, ElementsAre(2, 1, 1));
    EXPECT_EQ(plan.sources.size(), 2);
}

TEST_F(Planning, EachKindOfInputIsLiveEndlessOrAJob)
{
    const auto natureOf = [&](const std::string &input) {
        const app::SourcePlan source =
            planOf(fmt::format("inputs: {{in: {}}}\noutputs: {{out: fakesink}}", input)).sources[0];
        return fmt::format("{}{}{}{}", source.live ? "live " : "",
                           source.endless ? "endless" : "job",
                           source.reconnects ? " reconnects" : "", source.drops() ? " drops" : "");
    };
    EXPECT_EQ(natureOf("a.mp4"), "job");
    EXPECT_EQ(natureOf("'http://127.0.0.1/a.mp4'"), "job");
    EXPECT_EQ(natureOf("{source: a.mp4, loop: true}"), "endless drops");
    EXPECT_EQ(natureOf("{source: a.mp4, loop: true, frames: 9}"), "job");
    EXPECT_EQ(natureOf("videotestsrc"), "endless drops");
    EXPECT_EQ(natureOf("{source: videotestsrc, frames: 9}"), "job");
    EXPECT_EQ(natureOf("/dev/video0"), "live endless reconnects drops");
    EXPECT_EQ(natureOf("{source: 'rtsp://127.0.0.1/a', drop: false}"), "live endless reconnects");

    const std::string fragment = "{gstreamer: somesrc}";
    EXPECT_EQ(natureOf(fragment), "job");
    fragmentTraits_ = {.ends = false};
    EXPECT_EQ(natureOf(fragment), "endless drops");
    fragmentTraits_ = {.live = true, .ends = false};
    EXPECT_EQ(natureOf(fragment), "live endless drops");
    fragmentTraits_ = {.network = true, .ends = false};
    EXPECT_EQ(natureOf(fragment), "live endless reconnects drops");
}

/* A flow with an output and one with none, on a camera that counts. */
constexpr const char *kSite = R"(
inputs: {cam: {source: 'rtsp://127.0.0.1/a', lines: {gate: [[0, 0], [9, 9]]}}}
models: {m: {model: m.onnx, threshold: 0.5}}
outputs: {out: {sink: out.mp4, width: 640, height: 480}}
flows: {shown: [cam, m, out], unseen: [cam, m]}
)";

std::string siteWith(const std::string &old, const std::string &replacement)
{
    std::string text = kSite;
    return text.replace(text.find(old), old.size(), replacement);
}

TEST_F(Planning, OnlyAFlowWithAnOutputDrawsAndItDoesSoAfterItsScaler)
{
    const app::InferencePlan inference = planOf(kSite).inferences.at(0);
    EXPECT_EQ(propertyOf(inference.elements.back(), "draw"), "false");
    EXPECT_EQ(inference.renders[0].elements.front().text, "videoconvertscale");
    EXPECT_EQ(inference.renders[0].elements.back().text, "nnpostproc");
    EXPECT_THAT(inference.renders[1].elements, IsEmpty());
}

TEST_F(Planning, ThePrintedLineHasEveryElementThatRunsInOrder)
{
    const app::Plan plan = planOf(siteWith(", width: 640, height: 480", ""));
    const std::string line = printed(plan);
    size_t at = 0;
    for (const app::ElementList &elements :
         {plan.sources[0].elements, plan.inferences[0].elements,
          plan.inferences[0].renders[0].elements, plan.sinks[0].elements}) {
        for (const app::ElementSpec &node : elements) {
            at = line.find(node.text, at + 1);
            ASSERT_NE(at, std::string::npos) << node.text << " in " << line;
        }
    }
}

TEST_F(Planning, ThePrintedLineLeavesTheAppsOwnCountsAlone)
{
    const app::Plan plan = planOf(kSite);
    EXPECT_THAT(propertyOf(plan.inferences[0].elements.back(), "counts-file"),
                testing::StartsWith("/counts/"));
    EXPECT_THAT(printed(plan), Not(HasSubstr("counts-file")));
    EXPECT_THAT(printed(planOf(siteWith("lines:", "counts-file: /own.counts, lines:"))),
                HasSubstr("counts-file=/own.counts"));
    const app::Plan job = planOf(siteWith("'rtsp://127.0.0.1/a'", "a.mp4"));
    EXPECT_EQ(propertyOf(job.inferences[0].elements.back(), "counts-file"), "");
}

TEST_F(Planning, ThePrintedLineCutsDatagramsWhereTheAppDoes)
{
    EXPECT_THAT(lineOf("videotestsrc", "{sink: remote, host: 127.0.0.1, encoding: jpeg}"),
                HasSubstr("! rndbuffersize max=65000 ! udpsink"));
    EXPECT_THAT(lineOf("videotestsrc", "{sink: remote, host: 127.0.0.1, encoding: h264}"),
                Not(HasSubstr("rndbuffersize")));
}

TEST_F(Planning, AtAReloadOnlyThePartThatWasEditedGetsANewSignature)
{
    const app::Plan before = planOf(kSite);
    const auto changedBy = [&](const std::string &old, const std::string &replacement) {
        const app::Plan after = planOf(siteWith(old, replacement));
        std::vector<std::string> parts;
        const auto compare = [&](const char *name, const auto &one, const auto &other) {
            if (app::signatureOf(one) != app::signatureOf(other))
                parts.emplace_back(name);
        };
        compare("source", before.sources[0], after.sources[0]);
        compare("inference", before.inferences[0], after.inferences[0]);
        compare("render", before.inferences[0].renders[0], after.inferences[0].renders[0]);
        compare("sink", before.sinks[0], after.sinks[0]);
        return parts;
    };
    EXPECT_THAT(changedBy("inputs:", "\n\ntitle: Moved down\ninputs:"), IsEmpty());
    EXPECT_THAT(changedBy("0.5", "0.7"), IsEmpty());
    EXPECT_THAT(changedBy("[9, 9]", "[20, 9]"), IsEmpty());
    EXPECT_THAT(changedBy("threshold", "opacity"), IsEmpty());
    EXPECT_THAT(changedBy(", unseen: [cam, m]", ""), IsEmpty());
    EXPECT_THAT(changedBy("127.0.0.1/a", "127.0.0.1/b"), ElementsAre("source"));
    EXPECT_THAT(changedBy("m.onnx", "n.onnx"), ElementsAre("inference"));
    EXPECT_THAT(changedBy("lines:", "blur: all, lines:"), ElementsAre("inference"));
    EXPECT_THAT(changedBy("shown:", "renamed:"), ElementsAre("render"));
    EXPECT_THAT(changedBy("640", "320"), ElementsAre("sink"));
}

} // namespace

} // namespace nnpipe::test
