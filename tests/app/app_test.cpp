/* Configs as plans, on machines that are made up here. */

#include <set>

#include "app/config/config_file.h"
#include "app/config/paths.h"
#include "app/config/secrets.h"
#include "app/plan/plan.h"
#include "app/runtime/recording.h"
#include "base/url.h"
#include "support/scratch.h"

namespace nnpipe::test {

namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

TEST(Secrets, AnAddressIsSplitHoweverItsPasswordIsTyped)
{
    for (const auto &[typed, password] : {std::pair{"plain", "plain"},
                                          {"p@ss", "p@ss"},
                                          {"p%40ss", "p@ss"},
                                          {"a/b:c", "a/b:c"},
                                          {"12%2F34", "12/34"},
                                          {"a/b@c", "a/b@c"},
                                          {"a#b?c", "a#b?c"},
                                          {"two words", "two words"},
                                          {"100%", "100%"}}) {
        const std::string url = fmt::format("rtsp://admin:{}@127.0.0.1:554/live", typed);
        const SplitUrl address = splitUrl(url);
        EXPECT_EQ(address.url, "rtsp://127.0.0.1:554/live");
        EXPECT_EQ(address.user, "admin");
        EXPECT_EQ(address.password, password);
        EXPECT_EQ(app::hideSecrets("at " + url + " now"),
                  "at rtsp://admin:***@127.0.0.1:554/live now");
    }
}

TEST(Secrets, TextWithNoneIsLeftAlone)
{
    for (const char *text : {"rtsp://127.0.0.1:554/live@2", "http://[::1]:80/a@b", "a=b ://",
                             "rtsp://viewer@localhost/live", "password="})
        EXPECT_EQ(app::hideSecrets(text), text);
}

TEST(Secrets, NamedOnesAreHidden)
{
    EXPECT_EQ(app::hideSecrets("http://localhost/v?user=a&pwd=b&x=1 user-pw=\"c d\" Token=e"),
              "http://localhost/v?user=a&pwd=***&x=1 user-pw=\"***\" Token=***");
}

TEST(NumberedName, OnlyTheLastNumberInTheFileNameIsOne)
{
    const auto name = app::NumberedName::of("%d/100%s-%d-%04d.jpg");
    EXPECT_EQ(name.at(7), "%d/100%s-%d-0007.jpg");
    EXPECT_EQ(name.asFormat(), "%%d/100%%s-%%d-%04d.jpg");
    EXPECT_EQ(app::NumberedName::of("%d/50%n.jpg").asFormat(), "%%d/50%%n.jpg");
}

TEST(Recording, ANewOneComesAfterTheHighestNumberAndReplacesNothing)
{
    Scratch scratch;
    const Path first = Path(scratch.write("door-x.mp4", "other")).replace_filename("door.mp4");
    EXPECT_EQ(app::claimNewFile(first), first);
    EXPECT_EQ(app::claimNewFile(first).filename(), "door-0002.mp4");
    scratch.write("door-0041.mp4", "kept");
    EXPECT_EQ(app::claimNewFile(first).filename(), "door-0042.mp4");
    EXPECT_EQ(app::claimNewFile("/dev/null"), "/dev/null");
}

class Planning : public testing::Test
{
protected:
    app::Plan planOf(const std::string &text)
    {
        const std::string path = scratch_.write("app.yaml", text);
        app::Diagnostics diagnostics(path);
        const app::AppConfig config = app::readAppConfig(path, diagnostics);
        for (const app::Diagnostics::Diagnostic &problem : diagnostics.sorted())
            ADD_FAILURE() << problem.text;

        const app::HostCapabilities host = {
            [&](const std::string &factory) { return installed_.contains(factory); },
            [](const std::string &, const std::string &) { return true; },
            [](const std::string &) { return app::FragmentTraits(); }, drmDriver_, windowSink_};
        const MessageCallback warn = [&](const std::string &warning) {
            warnings_.push_back(warning);
        };
        warnings_.clear();
        for (const app::InputConfig &input : config.inputs)
            app::sourceElements(input, host, warn);
        for (const app::OutputConfig &output : config.outputs)
            app::sinkElements(output, host, warn);
        return app::makePlan(config, std::vector<app::ModelTraits>(config.models.size()), host,
                             app::PlanUse::Printing);
    }

    std::string lineOf(const std::string &input, const std::string &output = "fakesink")
    {
        std::vector<std::string> variables;
        return app::launchLine(
            planOf(fmt::format("inputs: {{in: {}}}\noutputs: {{out: {}}}", input, output)),
            variables);
    }

    Scratch scratch_;
    std::set<std::string> installed_ = {"x264enc", "jpegenc"};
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

TEST_F(Planning, KmssinkGetsTheDriverThatHasAPreview)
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

TEST_F(Planning, FlowsWithTheSameInputAndModelShareAInference)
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

} // namespace

} // namespace nnpipe::test
