/* Setting the model and other properties while playing. */

#include <numeric>

#include "harness.h"

namespace nnpipe::test {
namespace {

using testing::IsEmpty;

constexpr Size kSize = {192, 128};
constexpr Rect kRect = {40, 20, 60, 60};

class Change : public Elements
{
protected:
    void begin(const std::string &pre = "", const std::string &between = "", bool live = false)
    {
        open("nnpreproc " + pre + " !" + between + inferWith("first") +
                 "! nnpostproc post-messages=true",
             live);
        setCaps("NV12", kSize);
    }

    void setModel(const std::string &path)
    {
        g_object_set(element("infer").get(), "model", path.c_str(), nullptr);
    }

    std::string modelProperty() const
    {
        char *text = nullptr;
        g_object_get(element("infer").get(), "model", &text, nullptr);
        return StringPtr(text).get();
    }

    /* The model that finds the next frame's rectangle. */
    std::string nextModel()
    {
        process(makeFrame("NV12", kSize, kRect));
        const Report report = nextReport();
        EXPECT_THAT(report, BoxesAround(kRect));
        return report.models.at(0);
    }

    void awaitSwitchTo(const std::string &file)
    {
        while (nextText(GST_MESSAGE_INFO).find(file + " runs on") == std::string::npos)
            continue;
    }
};

TEST_F(Change, TheOldModelRunsWhileTheNewOneLoadsAndIsThenUnloaded)
{
    begin();
    EXPECT_EQ(nextModel(), "first");
    finder::holdLoading(true);
    setModel(modelOf("large"));
    for (int frame = 0; frame < 10; frame++)
        EXPECT_EQ(nextModel(), "first");
    finder::holdLoading(false);
    awaitSwitchTo("large.bin");
    EXPECT_EQ(nextModel(), "large");
    waitUntil([] { return finder::loadedModels() == 1; });
}

TEST_F(Change, NoFrameIsLostOrReorderedByManySwitches)
{
    begin("", " queue !");
    constexpr int kSwitches = 20;
    const std::array names = {"large_uneven", "uneven"};
    int pushed = 0;
    int reported = 0;
    for (int round = 0; round < kSwitches; round++) {
        setModel(modelOf(names[round % 2]));
        for (std::string model; model != names[round % 2]; reported++) {
            for (; pushed < reported + 5; pushed++)
                ASSERT_EQ(push(makeFrame("NV12", kSize, {pushed % 100, 20, 60, 60}), pushed),
                          GST_FLOW_OK);
            ASSERT_EQ(GST_BUFFER_PTS(pull().get()), reported);
            const Report report = nextReport();
            ASSERT_THAT(report, BoxesAround(Rect{reported % 100, 20, 60, 60}));
            model = report.models[0];
        }
    }
}

TEST_F(Change, ALiveStreamSwitchesToo)
{
    begin("", "", true);
    for (const char *name : {"large", "uneven", "first"}) {
        setModel(modelOf(name));
        waitUntil([&] {
            EXPECT_TRUE(process(makeFrame("NV12", kSize, kRect)));
            return nextReport().models == std::vector<std::string>{name};
        });
    }
}

TEST_F(Change, ABadModelIsAWarningAndTheOldOneStays)
{
    begin("size=96x64");
    EXPECT_EQ(nextModel(), "first");
    const auto described = [&](const std::string &settings) {
        return scratch.write("bad.yaml", "model: " + modelOf("other") + "\n" + settings);
    };
    const auto expectRefusal = [&](const std::string &path, const char *cause) {
        setModel(path);
        EXPECT_THAT(nextText(GST_MESSAGE_WARNING), Mentions("first.bin stays in use", cause));
        EXPECT_EQ(modelProperty(), modelOf("first"));
        EXPECT_EQ(nextModel(), "first");
    };
    expectRefusal(scratch.path("missing.onnx"), "missing.onnx");
    expectRefusal(modelOf("broken"), "Mend it");
    expectRefusal(modelOf("large"), "property 'size'");
    expectRefusal(described("postprocess: {decoder: yolox}"), "'yolox'");
    expectRefusal(described("postprocess: {treshold: 1}"), "treshold");
    expectRefusal("", "has no model");
    EXPECT_THAT(errors(), IsEmpty());
    waitUntil([] { return finder::loadedModels() == 1; });
}

TEST_F(Change, DrawingSettingsApplyFromTheNextFrame)
{
    start();
    setCaps("RGBx", kSize);
    const auto paintedWith = [&](const char *property, const char *value) {
        gst_util_set_object_arg(G_OBJECT(element("post").get()), property, value);
        const std::string caps = capsOf("RGBx", kSize);
        const std::vector<uint8_t> before = toRgbx(caps, makeFrame("RGBx", kSize, kRect).get());
        const std::vector<uint8_t> after =
            toRgbx(caps, process(makeFrame("RGBx", kSize, kRect)).get());
        return std::inner_product(before.begin(), before.end(), after.begin(), 0, std::plus(),
                                  std::not_equal_to());
    };
    const int usual = paintedWith("draw", "true");
    EXPECT_GT(paintedWith("text-size", "24"), usual);
    EXPECT_THAT(paintedWith("text-size", "0"), testing::AllOf(testing::Gt(0), testing::Lt(usual)));
    EXPECT_EQ(paintedWith("draw", "false"), 0);
}

TEST_F(Change, ModelsDoNotPileUpWhileNoFrameComes)
{
    begin();
    EXPECT_EQ(nextModel(), "first");
    for (const std::string name : {"a", "b", "c", "d"}) {
        setModel(modelOf(name));
        awaitSwitchTo(name + ".bin");
        EXPECT_EQ(finder::loadedModels(), 2);
    }
    EXPECT_EQ(nextModel(), "d");
}

TEST_F(Change, ABadValueGoesBackAndARaisedThresholdHoldsForTracksToo)
{
    start("track=true max-detections=7");
    setCaps("NV12", kSize);
    EXPECT_EQ(nextModel(), "finder");
    g_object_set(element("post").get(), "max-detections", 0, "threshold", 0.8, nullptr);
    process(makeFrame("NV12", kSize, kRect));
    EXPECT_THAT(nextText(GST_MESSAGE_WARNING), Mentions("'max-detections'"));
    EXPECT_THAT(nextReport().boxes, IsEmpty());
    int most = 0;
    g_object_get(element("post").get(), "max-detections", &most, nullptr);
    EXPECT_EQ(most, 7);
}

TEST_F(Change, TheLastOfSeveralQuickChangesWins)
{
    begin();
    finder::holdLoading(true);
    for (const char *name : {"broken", "large", "last"})
        setModel(modelOf(name));
    finder::holdLoading(false);
    awaitSwitchTo("last.bin");
    EXPECT_EQ(nextModel(), "last");
    EXPECT_EQ(modelProperty(), modelOf("last"));
}

TEST_F(Change, AChangeThatAStopOvertakesHoldsForTheNextStart)
{
    begin();
    for (int round = 0; round < 20; round++) {
        const std::string name = "model" + std::to_string(round);
        setModel(modelOf(name));
        gst_element_set_state(element("infer").get(), GST_STATE_READY);
        gst_element_set_state(element("infer").get(), GST_STATE_PLAYING);
        EXPECT_EQ(nextModel(), name);
    }
}

} // namespace
} // namespace nnpipe::test
