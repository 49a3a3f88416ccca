/* What `blur` lets through. Every surface is a fine chequerboard, which no blur can leave as it is.
 */

#include <random>
#include <thread>

#include <fmt/core.h>

#include "harness.h"

namespace nnpipe::test {
namespace {

constexpr Size kSize = {256, 128};
constexpr GstClockTime kPeriod = 40 * GST_MSECOND;

using Pixels = std::vector<uint8_t>;

Rect faceOf(const Rect &person)
{
    return {person.x + 4, person.y + 4, 12, 12};
}

void paint(Pixels &pixels, const Rect &rect, int dark, int light)
{
    const Rect inside = rect.intersected(Rect::of(kSize));
    for (int y = inside.y; y < inside.bottom(); y++) {
        for (int x = inside.x; x < inside.right(); x++)
            pixels[y * kSize.width + x] = (x + y) % 2 ? light : dark;
    }
}

Pixels sceneOf(const std::vector<Rect> &people)
{
    Pixels pixels(static_cast<size_t>(kSize.width) * kSize.height);
    paint(pixels, Rect::of(kSize), 20, 60);
    for (const Rect &person : people)
        paint(pixels, person, 135, 165);
    for (const Rect &person : people)
        paint(pixels, faceOf(person), 215, 245);
    return pixels;
}

/* The share of the 3x3 patches in the rectangle that are as they were. */
double clearShare(const Pixels &before, const Pixels &after, const Rect &rect)
{
    const Rect inside = rect.intersected(Rect::of(kSize));
    int clear = 0;
    int all = 0;
    for (int y = inside.y; y + 3 <= inside.bottom(); y++) {
        for (int x = inside.x; x + 3 <= inside.right(); x++, all++) {
            bool same = true;
            for (int i = 0; same && i < 9; i++) {
                const int at = (y + i / 3) * kSize.width + x + i % 3;
                same = std::abs(before[at] - after[at]) <= 5;
            }
            clear += same;
        }
    }
    return all ? static_cast<double>(clear) / all : 0;
}

class Privacy : public Elements
{
protected:
    std::string crowd(int least, const std::string &behaviour, const std::string &properties = "")
    {
        return fmt::format(R"( ! nninfer backend=crowd isolation=none model="{}" {} ! )",
                           modelOf(fmt::format("{} {}", least, behaviour)), properties);
    }

    std::string people(const std::string &pre = "", const std::string &post = "")
    {
        return "nnpreproc " + pre + crowd(110, "0 0 0") + "nnpostproc labels=none,person,car " +
               post;
    }

    std::string faces(const std::string &pre, const std::string &post)
    {
        return " ! nnpreproc regions=person " + pre + crowd(195, "0 0 0") +
               "nnpostproc labels=none,face " + post;
    }

    void begin(const std::string &line, bool live = false, const std::string &format = "GRAY8")
    {
        open(fmt::format("videoconvert dither=none ! video/x-raw,format={} ! {} ! videoconvert "
                         "dither=none ! video/x-raw,format=GRAY8 ! identity",
                         format, line),
             live);
        setCaps("GRAY8", kSize);
        frames_ = 0;
    }

    /* `region` is the application's own detection of a person. */
    Pixels show(const Pixels &pixels, const Rect &region = {}, int classId = 0)
    {
        BufferPtr given(gst_buffer_new_memdup(pixels.data(), pixels.size()));
        if (!region.empty())
            gst_video_region_of_interest_meta_add_param(
                gst_buffer_add_video_region_of_interest_meta(given.get(), "person", region.x,
                                                             region.y, region.width, region.height),
                gst_structure_new("detection", "label_id", G_TYPE_INT, classId, nullptr));
        GST_BUFFER_DURATION(given.get()) = kPeriod;
        EXPECT_EQ(push(std::move(given), frames_++ * kPeriod), GST_FLOW_OK);
        const BufferPtr frame = pull();
        Pixels shown(pixels.size());
        gst_buffer_extract(frame.get(), 0, shown.data(), shown.size());
        return shown;
    }

private:
    int frames_ = 0;
};

constexpr std::array<Rect, 3> kThree = {{{10, 10, 20, 50}, {110, 60, 20, 50}, {225, 20, 20, 50}}};
constexpr Rect kEmptyGround = {70, 4, 30, 30};

TEST_F(Privacy, ClassesAndLimitsChangeWhatIsReportedAndNotWhatIsHidden)
{
    begin(people("", "name=post blur=person draw=false post-messages=true max-detections=1"));
    const Pixels scene = sceneOf({kThree.begin(), kThree.end()});
    for (int frame = 0; frame < 40; frame++) {
        if (frame == 2)
            g_object_set(element("post").get(), "classes", "car", nullptr);
        if (frame == 20)
            g_object_set(element("post").get(), "classes", nullptr, "threshold", 0.9, nullptr);
        const Pixels shown = show(scene);
        EXPECT_EQ(nextReport().boxes.size(), frame < 2 ? 1 : 0);
        for (const Rect &person : kThree)
            EXPECT_EQ(clearShare(scene, shown, person), 0) << frame;
        EXPECT_EQ(clearShare(scene, shown, kEmptyGround), 1);
    }
}

TEST_F(Privacy, ARegionThatWasLeftOutIsCoveredWholeAndTheOthersOnlyInTheirFaces)
{
    begin(people() + faces("max-regions=2", "blur=face draw=false"));
    const Pixels scene = sceneOf({kThree.begin(), kThree.end()});
    const Pixels shown = show(scene);
    std::vector<double> bodies;
    for (const Rect &person : kThree) {
        EXPECT_EQ(clearShare(scene, shown, faceOf(person)), 0);
        bodies.push_back(clearShare(scene, shown, {person.x, person.y + 25, 20, 25}));
    }
    EXPECT_THAT(bodies, testing::UnorderedElementsAre(0, 1, 1));
}

TEST_F(Privacy, WhatACentreCropCutsOffIsCoveredAndWhatAnAreaDoesIsNot)
{
    const Pixels scene = sceneOf({kThree.begin(), kThree.end()});
    for (const auto &[pre, outside] : {std::pair("resize=crop", 0), {"area=32,0,192,128", 1}}) {
        begin(people(pre, "blur=person draw=false"));
        const Pixels shown = show(scene);
        EXPECT_EQ(clearShare(scene, shown, kThree[0]), outside);
        EXPECT_EQ(clearShare(scene, shown, kThree[1]), 0);
        EXPECT_EQ(clearShare(scene, shown, kEmptyGround), 1);
        close();
    }
}

TEST_F(Privacy, WhileTheModelIsBusyWhatHasChangedIsCoveredAndTheRestIsClear)
{
    begin("nnpreproc !" + inferWith("finder", "name=infer max-latency=0") +
              "! nnpostproc blur=all draw=false",
          true);
    const Pixels empty = sceneOf({});
    finder::hold(true);
    EXPECT_EQ(clearShare(empty, show(empty), Rect::of(kSize)), 0);
    finder::waitUntilRunning();
    finder::hold(false);
    waitUntil([&] { return counter("infer", "runs") == 1; });

    finder::hold(true);
    EXPECT_EQ(clearShare(empty, show(empty), Rect::of(kSize)), 1);
    const Pixels entered = sceneOf({kThree[1]});
    const Pixels shown = show(entered);
    EXPECT_EQ(clearShare(entered, shown, kThree[1]), 0);
    EXPECT_EQ(clearShare(entered, shown, kEmptyGround), 1);

    /* A change that is too faint to be noticed does not come through either. */
    Pixels faint = empty;
    paint(faint, kThree[1], 28, 68);
    EXPECT_EQ(show(faint), empty);
}

TEST_F(Privacy, ALaterModelGetsTheExaminedFrameAgainInPlaceOfCovers)
{
    begin("nnpreproc motion-gate=true motion-threshold=200" + crowd(195, "0 0 0") +
          "nnpostproc blur=all ! " + people("", "draw=false post-messages=true"));
    const Pixels examined = show(sceneOf({kThree[0]}));
    EXPECT_EQ(show(sceneOf({kThree[1]})), examined);
    for (int frame = 0; frame < 2; frame++)
        EXPECT_THAT(nextReport().boxes, testing::Contains(testing::Field(&Box::y2, 60)));
}

TEST_F(Privacy, BlurFollowsAScalersBorders)
{
    begin(people("", "draw=false") +
          " ! videoscale ! video/x-raw,width=256,height=256,pixel-aspect-ratio=1/1 ! nnpostproc "
          "draw=false blur=person ! videocrop top=64 bottom=64");
    const Pixels scene = sceneOf({kThree[0]});
    const Pixels shown = show(scene);
    EXPECT_EQ(clearShare(scene, shown, kThree[0]), 0);
    EXPECT_EQ(clearShare(scene, shown, kEmptyGround), 1);
}

TEST_F(Privacy, BlurFollowsTheApplicationsRegionsThroughAScalersBorders)
{
    begin("queue ! videoscale ! video/x-raw,width=256,height=256,pixel-aspect-ratio=1/1 ! "
          "nnpostproc draw=false blur=person ! videocrop top=64 bottom=64");
    for (const Rect &person : {Rect{10, 4, 20, 24}, Rect{200, 100, 20, 24}}) {
        const Pixels scene = sceneOf({person});
        const Pixels shown = show(scene, person);
        EXPECT_EQ(clearShare(scene, shown, person), 0);
        EXPECT_EQ(clearShare(scene, shown, kEmptyGround), 1);
    }
}

TEST_F(Privacy, ARegionKeepsItsClassThroughElementsThatMoveIt)
{
    std::vector<std::string> elements = {"identity"};
    if (GST_CHECK_VERSION(1, 28, 0))
        elements.insert(elements.end(),
                        {"videoflip video-direction=180 ! videoflip video-direction=180",
                         "compositor ! video/x-raw,format=RGB"});
    for (const std::string &element : elements) {
        begin(element + " ! nnpostproc draw=false blur=7", false, "RGB");
        const Pixels scene = sceneOf({kThree[0]});
        const Pixels shown = show(scene, kThree[0], 7);
        EXPECT_EQ(clearShare(scene, shown, kThree[0]), 0) << element;
        EXPECT_EQ(clearShare(scene, shown, kEmptyGround), 1) << element;
        close();
    }
}

TEST_F(Privacy, ARegionMovesWithAScalerThatOnlyAddsBorders)
{
    begin(fmt::format("videoscale ! video/x-raw,width={},height={},pixel-aspect-ratio=1/1 ! "
                      "nnpostproc draw=false blur=person ! videocrop left={} right={}",
                      2 * kSize.width, kSize.height, kSize.width / 2, kSize.width / 2));
    const Pixels scene = sceneOf({kThree[0]});
    const Pixels shown = show(scene, kThree[0]);
    EXPECT_EQ(clearShare(scene, shown, kThree[0]), 0);
    EXPECT_EQ(clearShare(scene, shown, kEmptyGround), 1);
}

TEST_F(Privacy, ARegionToHideThatIsDroppedBeforeAModelIsAnError)
{
    std::vector<std::string> elements = {"videomedian"};
    if (!GST_CHECK_VERSION(1, 28, 0))
        elements.insert(elements.end(), {"videoflip video-direction=180", "videocrop left=8",
                                         "videobox left=-8", "compositor"});
    for (const std::string &element : elements) {
        for (const std::string hidden : {"person", "car"}) {
            open("videoconvert ! video/x-raw,format=I420 ! " + element +
                 " name=stock ! videoconvert ! video/x-raw,format=GRAY8 ! " +
                 people("", "blur=" + hidden));
            setCaps("GRAY8", kSize);
            const Pixels scene = sceneOf({});
            BufferPtr frame(gst_buffer_new_memdup(scene.data(), scene.size()));
            GST_BUFFER_DURATION(frame.get()) = GST_SECOND;
            gst_buffer_add_video_region_of_interest_meta(frame.get(), "person", 20, 20, 30, 30);
            push(std::move(frame), 0);
            if (hidden == "person")
                EXPECT_THAT(nextText(GST_MESSAGE_ERROR), testing::HasSubstr("stock has dropped"));
            else
                EXPECT_TRUE(pull());
            close();
        }
    }
}

TEST_F(Privacy, BlurFollowsACropThatOnlyAddsAMeta)
{
    open(people("", "draw=false") + " ! videocrop left=96 ! nnpostproc draw=false blur=person");
    gst_harness_add_propose_allocation_meta(harness, GST_VIDEO_META_API_TYPE, nullptr);
    gst_harness_add_propose_allocation_meta(harness, GST_VIDEO_CROP_META_API_TYPE, nullptr);
    setCaps("GRAY8", kSize);
    const Pixels scene = sceneOf({kThree[1]});
    const Pixels shown = show(scene);
    EXPECT_EQ(clearShare(scene, shown, kThree[1]), 0);
    EXPECT_EQ(clearShare(scene, shown, {190, 60, 60, 60}), 1);
}

TEST_F(Privacy, ARegionThatWasLeftOutIsCoveredWithItsMargin)
{
    begin(people() + faces("region-margin=1 region-min-size=100", "blur=face draw=false"));
    const Pixels scene = sceneOf({kThree[1]});
    EXPECT_EQ(clearShare(scene, show(scene), {92, 20, 56, 100}), 0);
}

TEST_F(Privacy, ABlurThatIsSetWhilePlayingAppliesFromTheNextFrame)
{
    begin(people("", "name=post draw=false"));
    const Pixels scene = sceneOf({kThree[1]});
    EXPECT_EQ(clearShare(scene, show(scene), kThree[1]), 1);
    g_object_set(element("post").get(), "blur", "person", nullptr);
    EXPECT_EQ(clearShare(scene, show(scene), kThree[1]), 0);
}

TEST_F(Privacy, ADescriptionsBlurOutlastsAChangeOfModel)
{
    const std::string description = scratch.write(
        "net.yaml", fmt::format("model: {}\npostprocess: {{blur: all}}", modelOf("first")));
    begin("nnpreproc ! nninfer name=infer backend=finder isolation=none model=" + description +
          " ! nnpostproc draw=false post-messages=true");
    const Pixels scene = sceneOf({kThree[1]});
    show(scene);
    g_object_set(element("infer").get(), "model", modelOf("second").c_str(), nullptr);
    while (nextReport().models != std::vector<std::string>{"second"})
        ASSERT_EQ(clearShare(scene, show(scene), kThree[1]), 0);
}

TEST_F(Privacy, AnApplicationsFrameIsCoveredUnlessItHasResults)
{
    begin("nnpostproc draw=false blur=persn");
    const Pixels scene = sceneOf({kThree[1]});
    const Pixels marked = show(scene, kThree[1]);
    EXPECT_EQ(clearShare(scene, marked, kThree[1]), 0);
    EXPECT_EQ(clearShare(scene, marked, kEmptyGround), 1);
    EXPECT_THAT(nextText(GST_MESSAGE_WARNING), Mentions("'persn'", "'person' is blurred too"));
    EXPECT_EQ(clearShare(scene, show(scene), Rect::of(kSize)), 0);
}

TEST_F(Privacy, AnApplicationsRegionIsHiddenBesideAModelsDetections)
{
    begin(people("", "draw=false blur=person"));
    const Pixels scene = sceneOf({});
    const Pixels marked = show(scene, {-5, 60, 35, 50});
    EXPECT_EQ(clearShare(scene, marked, {0, 60, 30, 50}), 0);
    EXPECT_EQ(clearShare(scene, marked, kEmptyGround), 1);
}

TEST_F(Privacy, AnApplicationsRegionThatRegionsMisspellsIsCoveredWhole)
{
    begin("nnpreproc regions=persons" + crowd(195, "0 0 0") +
          "nnpostproc labels=none,face draw=false blur=face");
    const Pixels scene = sceneOf({kThree[1]});
    EXPECT_EQ(clearShare(scene, show(scene, kThree[1]), kThree[1]), 0);
    EXPECT_THAT(nextText(GST_MESSAGE_WARNING), Mentions("'persons'"));
}

TEST_F(Privacy, AnApplicationsRegionIsKnownByItsClassIdToo)
{
    begin("nnpostproc draw=false labels=car,walker blur=walker");
    const Pixels scene = sceneOf({kThree[1]});
    EXPECT_EQ(clearShare(scene, show(scene, kThree[1], 0), kThree[1]), 1);
    EXPECT_EQ(clearShare(scene, show(scene, kThree[1], 1), kThree[1]), 0);
}

TEST_F(Privacy, AStreamThatNeverHadResultsIsAnError)
{
    begin("nnpostproc draw=false blur=face");
    show(sceneOf({}));
    gst_harness_push_event(harness, gst_event_new_eos());
    EXPECT_THAT(errors(), testing::ElementsAre(Mentions("no results for any frame")));
}

/* People walk in, stand, jump and vanish, under random settings, delays and faults. */
class RandomPrivacy : public Privacy, public testing::WithParamInterface<int>
{
protected:
    int below(int end) { return static_cast<int>(random_() % end); }
    std::string anyOf(const std::vector<std::string> &texts)
    {
        return texts[below(static_cast<int>(texts.size()))] + " ";
    }

    std::string model(int least, bool live)
    {
        const std::string behaviour =
            live ? fmt::format("{} {} {}", below(8), 0.05 * below(3), GetParam()) : "0 0 0";
        return crowd(least, behaviour,
                     anyOf({"max-latency=0", "max-latency=3", "max-latency=20"}) +
                         anyOf({"", "", "instances=2"}));
    }

    std::string line(bool live, bool cascade)
    {
        std::string text = "nnpreproc ";
        text += anyOf({"", "resize=crop", "resize=letterbox", "tiles=2x1",
                       "tiles=2x2 tiles-only=true resize=crop"});
        text += anyOf({"", "", "motion-gate=true", "motion-gate=true motion-threshold=200"});
        text += model(110, live) + "nnpostproc name=first labels=none,person,car draw=false ";
        text += anyOf({"", "track=true"});
        text += anyOf({"", "max-age=100", "max-age=60000"});
        if (!cascade)
            return text +
                   anyOf({"blur=person", "blur=all", "! queue ! nnpostproc draw=false blur=1"});

        text += "! " + anyOf({"", "queue !"}) + "nnpreproc regions=person ";
        text += anyOf({"", "max-regions=1", "max-regions=2", "region-min-size=30"});
        text += anyOf({"", "region-reuse=400"});
        text += anyOf({"", "resize=crop", "region-margin=0.2"});
        text += model(195, live) + "nnpostproc labels=none,face blur=face draw=false ";
        return text + anyOf({"", "classes=none", "max-detections=1"});
    }

    void step(std::vector<Rect> &crowd, std::vector<int> &speeds)
    {
        for (size_t i = 0; i < crowd.size(); i++) {
            if (below(8) == 0)
                speeds[i] = below(2) * (below(25) - 12);
            crowd[i].x = below(30) == 0 ? below(300) - 20 : crowd[i].x + speeds[i];
        }
    }

private:
    std::mt19937 random_{static_cast<unsigned>(GetParam())};
};

INSTANTIATE_TEST_SUITE_P(Seed, RandomPrivacy, testing::Range(0, 4));

TEST_P(RandomPrivacy, NobodyIsEverClear)
{
    int clearFrames = 0;
    for (int round = 0; round < (g_getenv("NNPIPE_TEST_ALL") ? 100 : 12); round++) {
        const bool live = below(4) > 0;
        const bool cascade = below(2) > 0;
        const std::string elements = line(live, cascade);
        SCOPED_TRACE(fmt::format("round {}, live {}: {}", round, live, elements));
        begin(elements, live, anyOf({"GRAY8", "NV12", "I420", "YUY2", "RGB", "BGRx"}));

        /* Each has a lane of its own, and starts outside the frame. */
        std::vector<Rect> crowd = {{-24, 4, 20, 34}, {260, 46, 20, 34}, {-40, 88, 20, 34}};
        std::vector<int> speeds = {3, -5, 4};
        for (int frame = 0; frame < 40; frame++, step(crowd, speeds)) {
            if (below(12) == 0)
                g_object_set(element("first").get(), "classes", below(2) ? "car" : nullptr,
                             "max-detections", 1 + below(4), nullptr);
            const Pixels scene = sceneOf(crowd);
            const Pixels shown = show(scene);
            for (const Rect &person : crowd)
                ASSERT_EQ(clearShare(scene, shown, cascade ? faceOf(person) : person), 0)
                    << "frame " << frame << ", at " << person.x << ", " << person.y;
            clearFrames += clearShare(scene, shown, {0, 40, kSize.width, 4}) > 0.1;
            std::this_thread::sleep_for(std::chrono::milliseconds(live ? 1 : 0));
        }
        EXPECT_THAT(errors(), testing::IsEmpty());
        close();
    }
    EXPECT_GT(clearFrames, 0) << "covering everything would pass too";
}

} // namespace
} // namespace nnpipe::test
