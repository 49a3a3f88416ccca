/* Second model stages, areas and tiles. */

#include "harness.h"

namespace nnpipe::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr Size kSize = {384, 256};

Rect rectAt(int frame)
{
    return {40 + 4 * frame, 60, 80, 40};
}

Report innerOf(const Report &report)
{
    return {.boxes = report.innerBoxes};
}

class Cascades : public Elements
{
protected:
    void begin(const std::string &pre, const std::string &post = "", bool live = false,
               const std::string &between = "")
    {
        open("nnpreproc !" + inferWith("first", "mode=every-frame") +
                 "! nnpostproc labels=none,thing !" + between + " nnpreproc name=pre " + pre +
                 " !" + inferWith("second", "name=infer max-latency=0") +
                 "! nnpostproc post-messages=true " + post,
             live);
        setCaps("RGB", kSize);
    }

    void beginAlone(const std::string &pre, const std::string &model = "finder")
    {
        open("nnpreproc " + pre + " !" + inferWith(model) + "! nnpostproc post-messages=true");
        setCaps("RGB", kSize);
    }

    Report show(int frame, const Rect &rect)
    {
        EXPECT_EQ(push(makeFrame("RGB", kSize, rect), frame * (40 * GST_MSECOND)), GST_FLOW_OK);
        return nextReport();
    }
};

TEST_F(Cascades, TheSecondModelSeesTheUndrawnCropAndReportsInTheFrame)
{
    begin("regions=Thing region-margin=0.5 region-square=true");
    finder::takeRuns();
    const Report report = show(0, {120, 100, 80, 40});
    EXPECT_THAT(report, BoxesAround(Rect{120, 100, 80, 40}));
    EXPECT_THAT(report.innerBoxes,
                ElementsAre(testing::Field(&Box::y1, testing::FloatNear(100, 1.5))));
    EXPECT_THAT(innerOf(report), BoxesAround(Rect{120, 100, 80, 40}));
    EXPECT_THAT(report.innerAges, ElementsAre(0));
    EXPECT_THAT(finder::takeRuns(), ElementsAre(ElementsAre(30), ElementsAre(finder::kWidth / 4)));

    EXPECT_EQ(show(1, {}).status, "inferred");
    EXPECT_EQ(counter("infer", "pictures"), 1);
}

TEST_F(Cascades, FollowsAScalerBetweenTheStages)
{
    begin("regions=all region-margin=0.2", "", false,
          " videoscale ! video/x-raw,width=192,height=128 !");
    const Report report = show(0, {120, 100, 80, 40});
    EXPECT_THAT(report, BoxesAround(Rect{60, 50, 40, 20}));
    EXPECT_THAT(innerOf(report), BoxesAround(Rect{60, 50, 40, 20}));
}

TEST_F(Cascades, ATrackKeepsItsResultForTheTimeThatIsSet)
{
    begin("regions=1 region-margin=0.2 region-reuse=200", "track=true");
    for (int frame = 0; frame < 12; frame++) {
        const Report report = show(frame, rectAt(frame));
        EXPECT_EQ(report.status, "inferred");
        EXPECT_THAT(report.tracks, ElementsAre(1));
        EXPECT_THAT(report.innerAges, ElementsAre(frame % 5 * 40));
        EXPECT_THAT(innerOf(report), BoxesAround(rectAt(frame)));
    }
    EXPECT_EQ(counter("infer", "pictures"), 3);

    flush();
    EXPECT_THAT(show(12, rectAt(12)).innerAges, ElementsAre(0));
}

TEST_F(Cascades, ALateSecondResultFindsItsParent)
{
    begin("regions=thing region-margin=0.2", "track=true", true);
    finder::hold(true, "second");
    EXPECT_THAT(show(0, rectAt(0)).innerBoxes, IsEmpty());
    finder::waitUntilRunning();
    finder::hold(false);
    waitUntil([&] { return counter("infer", "pictures") == 1; });

    finder::hold(true, "second");
    for (int frame = 1; frame < 5; frame++) {
        const Report report = show(frame, rectAt(frame));
        EXPECT_EQ(report.status, "inferred");
        EXPECT_THAT(report.innerAges, ElementsAre(40 * frame));
        EXPECT_THAT(innerOf(report), BoxesAround(rectAt(frame)));
    }
}

TEST_F(Cascades, WarnsWhenANewFirstModelLacksTheLabel)
{
    const auto labelled = [&](const std::string &name) {
        return scratch.write(name + ".yaml",
                             "model: " + modelOf(name) + "\nlabels: [none, " + name + "]");
    };
    open("nnpreproc ! nninfer name=infer backend=finder isolation=none model=" + labelled("cat") +
         " " + "! nnpostproc ! nnpreproc regions=cat !" + inferWith("second", "") + "! nnpostproc");
    setCaps("RGB", kSize);
    process(makeFrame("RGB", kSize, rectAt(0)));
    g_object_set(element("infer").get(), "model", labelled("dog").c_str(), nullptr);
    while (nextText(GST_MESSAGE_INFO).find("dog.bin runs on") == std::string::npos)
        continue;
    process(makeFrame("RGB", kSize, rectAt(0)));
    EXPECT_THAT(nextText(GST_MESSAGE_WARNING), Mentions("'cat' selects nothing"));
}

TEST_F(Cascades, SaysWhyNoRegionIsFoundOrReused)
{
    begin("regions=thimg region-reuse=100");
    ASSERT_EQ(push(makeFrame("RGB", kSize, rectAt(0))), GST_FLOW_OK);
    EXPECT_THAT(nextText(GST_MESSAGE_WARNING), Mentions("'regions'", "Did you mean 'thing'"));
    EXPECT_THAT(nextText(GST_MESSAGE_WARNING), Mentions("'region-reuse'", "track=true"));
    EXPECT_THAT(nextReport().innerBoxes, IsEmpty());
    close();

    beginAlone("regions=thing");
    push(makeFrame("RGB", kSize, rectAt(0)));
    gst_harness_push_event(harness, gst_event_new_eos());
    EXPECT_THAT(nextText(GST_MESSAGE_WARNING), Mentions("no results to cut them from"));
}

TEST_F(Cascades, TwoWholeFrameModelsNeverShareATrackId)
{
    begin("", "track=true");
    const Report report = show(0, rectAt(0));
    EXPECT_THAT(report.models, UnorderedElementsAre("first", "second"));
    EXPECT_THAT(report.tracks, UnorderedElementsAre(1, 1'000'000'001));
    EXPECT_THAT(report.innerBoxes, IsEmpty());
}

TEST_F(Cascades, AnAreaIsAllThatTheModelSees)
{
    beginAlone("area=100,50,1000,100");
    EXPECT_THAT(show(0, {60, 70, 100, 150}), BoxesAround(Rect{100, 70, 60, 80}));
    EXPECT_THAT(show(1, {0, 0, 90, 200}).boxes, IsEmpty());
    close();

    beginAlone("area=384,0,10,10");
    push(makeFrame("RGB", kSize, rectAt(0)));
    EXPECT_THAT(errors(), ElementsAre(Mentions("'area'", "384x256")));
}

TEST_F(Cascades, TilesGiveOneBoxWhereverTheObjectLies)
{
    for (const char *settings : {"tiles=3x3", "tiles=4x3 tiles-only=true tile-overlap=0.1"}) {
        beginAlone(settings, "open");
        int frame = 0;
        for (const Size size : {Size{12, 12}, Size{70, 50}, Size{300, 24}, Size{280, 200}}) {
            for (int step = 0; step <= 8; step++) {
                const Rect rect = {(kSize.width - size.width) * step / 8,
                                   (kSize.height - size.height) * (step * 3 % 9) / 8, size.width,
                                   size.height};
                EXPECT_THAT(show(frame++, rect), BoxesAround(rect)) << settings << " " << frame;
            }
        }
        EXPECT_LT(counter("infer", "runs"), 3 * frame);
        close();
    }
}

} // namespace
} // namespace nnpipe::test
