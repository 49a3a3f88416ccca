/* The C API on the elements' frames, and an application's own results. */

#include "harness.h"
#include "reading.h"

namespace nnpipe::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StrEq;

constexpr Size kSize = {192, 128};
constexpr Rect kBright = {40, 20, 60, 80};

class Api : public Elements
{
protected:
    std::string second(const std::string &postProperties = "")
    {
        return "nnpreproc regions=all region-margin=0.25 !" + inferWith("second", "") +
               "! nnpostproc name=last post-messages=true " + postProperties;
    }

    BufferPtr show(BufferPtr frame = makeFrame("RGB", kSize, kBright))
    {
        setCaps("RGB", kSize);
        return process(std::move(frame));
    }
};

TEST_F(Api, GivesWhatTheJsonSays)
{
    start("labels=none,thing track=true stream-id=door");
    show();
    nextReport();
    const BufferPtr frame = show();
    const ResultsPtr results = resultsOn(frame.get());
    EXPECT_THAT(nnpipe_results_get_stream(results.get()), StrEq("door"));
    EXPECT_EQ(nnpipe_results_get_frame_number(results.get()), 1);
    EXPECT_EQ(nnpipe_results_get_status(results.get()), NNPIPE_FRAME_INFERRED);
    ASSERT_THAT(boxesIn(results.get()), ElementsAre(Near(kBright)));

    NnpipeDetection *found = nnpipe_results_get_detection(results.get(), 0);
    EXPECT_THAT(nnpipe_detection_get_label(found), StrEq("thing"));
    EXPECT_THAT(nnpipe_detection_get_model(found), StrEq("finder"));
    EXPECT_EQ(nnpipe_detection_get_class_id(found), 1);
    EXPECT_EQ(nnpipe_detection_get_score(found), 0.75F);
    EXPECT_EQ(nnpipe_detection_get_track_id(found), 1);
    EXPECT_FALSE(nnpipe_detection_get_parent(found) || nnpipe_detection_get_mask(found));
    EXPECT_FALSE(nnpipe_results_get_detection(results.get(), 1));
    EXPECT_EQ(nnpipe_results_get_n_tensors(results.get()), 0);

    const MessagePtr posted(gst_bus_pop_filtered(bus.get(), GST_MESSAGE_ELEMENT));
    EXPECT_STREQ(StringPtr(nnpipe_results_to_json(results.get())).get(),
                 gst_structure_get_string(gst_message_get_structure(posted.get()), "json"));
    EXPECT_FALSE(resultsOn(makeFrame("RGB", kSize, kBright).get()));
}

TEST_F(Api, AChildKnowsItsParentAndKeepsTheTreeAlive)
{
    open("nnpreproc !" + inferWith("finder") + "! nnpostproc ! " + second("keep-tensors=true"));
    ResultsPtr results = resultsOn(show().get());
    NnpipeDetection *parent = nnpipe_results_get_detection(results.get(), 0);
    const Handle<NnpipeDetection, nnpipe_detection_unref> child(nnpipe_detection_ref(
        nnpipe_results_get_detection(nnpipe_detection_get_results(parent), 0)));
    EXPECT_EQ(nnpipe_results_get_n_tensors(results.get()), 0);
    results.reset();
    close();

    EXPECT_EQ(nnpipe_detection_get_parent(child.get()), parent);
    EXPECT_THAT(nnpipe_detection_get_model(child.get()), StrEq("second"));
    NnpipeArray *scores = nnpipe_results_get_tensor(nnpipe_detection_get_results(parent), 2);
    EXPECT_THAT(valuesOf<float>(scores), ElementsAre(0.75F));
    EXPECT_THAT(extentOf(scores), Near(Rect{25, 0, 90, 120}));
}

TEST_F(Api, GivesTensorsBetweenTheElements)
{
    open("nnpreproc name=pre resize=letterbox !" + inferWith("finder"));
    static ResultsPtr prepared;
    gst_pad_add_probe(
        ObjectPtr<GstPad>(gst_element_get_static_pad(element("pre").get(), "src")).get(),
        GST_PAD_PROBE_TYPE_BUFFER,
        [](GstPad *, GstPadProbeInfo *probe, gpointer) {
            prepared = resultsOn(GST_PAD_PROBE_INFO_BUFFER(probe));
            return GST_PAD_PROBE_OK;
        },
        nullptr, nullptr);
    setCaps("RGB", {192, 64});
    const ResultsPtr inferred =
        resultsOn(process(makeFrame("RGB", {192, 64}, {0, 0, 96, 64})).get());

    NnpipeArray *input = nnpipe_results_get_tensor(prepared.get(), 0);
    guint rank = 0;
    const gint64 *shape = nnpipe_array_get_shape(input, &rank);
    EXPECT_THAT(std::vector(shape, shape + rank), ElementsAre(1, 64, 96, 3));
    EXPECT_THAT(nnpipe_array_get_element_type(input), StrEq("uint8"));
    EXPECT_EQ(valuesOf<uint8_t>(input)[32 * 96 * 3], 0xe0);
    prepared.reset();

    ASSERT_EQ(nnpipe_results_get_n_tensors(inferred.get()), 4);
    NnpipeArray *boxes = nnpipe_results_get_tensor(inferred.get(), 0);
    EXPECT_THAT(nnpipe_array_get_name(boxes), StrEq("boxes"));
    EXPECT_THAT(valuesOf<float>(boxes), ElementsAre(0.25, 0, 0.75, 0.5));
    EXPECT_EQ(extentOf(boxes), (Box{0, -32, 192, 96}));
}

TEST_F(Api, ResultsFollowConvertersScalersTeesAndQueues)
{
    open("nnpreproc !" + inferWith("finder") +
         "! nnpostproc draw=false ! tee name=t ! queue ! fakesink async=false t. ! queue ! "
         "videoconvert ! video/x-raw,format=I420 ! videoscale add-borders=false ! "
         "video/x-raw,width=384,height=64 ! queue");
    const BufferPtr frame = show();
    const ResultsPtr results = resultsOn(frame.get());
    const Rect scaled = {80, 10, 120, 40};
    EXPECT_EQ(nnpipe_results_get_width(results.get()), 384);
    EXPECT_THAT(boxesIn(results.get()), ElementsAre(Near(scaled)));
    EXPECT_THAT(regionBoxesOn(frame.get()), ElementsAre(Near(scaled)));
}

TEST_F(Api, ResultsFollowBordersThatNnpostprocAdds)
{
    open("nnpreproc !" + inferWith("finder") +
         "! nnpostproc ! video/x-raw,width=192,height=192,pixel-aspect-ratio=1/1 ! queue");
    const BufferPtr frame = show();
    EXPECT_THAT(boxesIn(resultsOn(frame.get()).get()), ElementsAre(Near(kBright.shifted(0, 32))));
    EXPECT_THAT(regionBoxesOn(frame.get()), ElementsAre(Near(kBright.shifted(0, 32))));
}

TEST_F(Api, ResultsFollowAScalersBorders)
{
    open("nnpreproc !" + inferWith("finder") +
         "! nnpostproc ! videoscale ! video/x-raw,width=192,height=192,pixel-aspect-ratio=1/1 ! "
         "queue");
    EXPECT_THAT(boxesIn(resultsOn(show().get()).get()), ElementsAre(Near(kBright.shifted(0, 32))));
}

TEST_F(Api, ACompositorMovesTheResultsOrDropsThem)
{
    open("nnpreproc !" + inferWith("finder") +
         "! nnpostproc ! videoconvert ! video/x-raw,format=I420 ! "
         "compositor sink_0::xpos=20 ! video/x-raw,width=300,height=128 ! queue");
    setCaps("RGB", kSize);
    BufferPtr frame = makeFrame("RGB", kSize, kBright);
    GST_BUFFER_DURATION(frame.get()) = GST_SECOND;
    ASSERT_EQ(push(std::move(frame), 0), GST_FLOW_OK);
    const ResultsPtr results = resultsOn(pull().get());
    if (GST_CHECK_VERSION(1, 28, 0))
        EXPECT_THAT(boxesIn(results.get()), ElementsAre(Near(kBright.shifted(20, 0))));
    else
        EXPECT_FALSE(results);
}

TEST_F(Api, RegionsHaveLabelsScoresTracksAndParentsOnceEach)
{
    open("nnpreproc !" + inferWith("finder") +
         "! nnpostproc labels=none,thing track=true ! videoconvert ! video/x-raw,format=BGRx ! " +
         second());
    const BufferPtr frame = show();
    const std::vector<Region *> regions = regionsOn(frame.get());
    ASSERT_THAT(regionBoxesOn(frame.get()), ElementsAre(Near(kBright), Near(kBright)));
    EXPECT_STREQ(g_quark_to_string(regions[0]->roi_type), "thing");
    EXPECT_STREQ(g_quark_to_string(regions[1]->roi_type), "class 1");
    EXPECT_EQ(regions[0]->parent_id, 0);
    EXPECT_EQ(regions[1]->parent_id, regions[0]->id);
    EXPECT_STREQ(StringPtr(gst_structure_to_string(gst_video_region_of_interest_meta_get_param(
                               regions[0], "detection")))
                     .get(),
                 "detection, label=(string)thing, label_id=(int)1, confidence=(double)0.75, "
                 "model=(string)finder, track_id=(guint64)1;");
}

TEST_F(Api, WithoutDrawingTheVideoIsTheSameMemoryUnchanged)
{
    start("draw=false");
    const BufferPtr shared = makeFrame("RGB", kSize, kBright);
    const std::vector<uint8_t> before = toRgbx(capsOf("RGB", kSize), shared.get());
    const BufferPtr frame = show(BufferPtr(gst_buffer_ref(shared.get())));
    EXPECT_EQ(gst_buffer_peek_memory(frame.get(), 0), gst_buffer_peek_memory(shared.get(), 0));
    EXPECT_EQ(toRgbx(capsOf("RGB", kSize), frame.get()), before);
    EXPECT_THAT(regionBoxesOn(frame.get()), ElementsAre(Near(kBright)));
    EXPECT_THAT(regionsOn(shared.get()), IsEmpty());
}

TEST_F(Api, ACascadeRunsOnTheApplicationsRegionMetas)
{
    open(second());
    EXPECT_THAT(regionsOn(show().get()), IsEmpty());
    EXPECT_THAT(nextReport().boxes, IsEmpty());

    BufferPtr given = makeFrame("RGB", kSize, kBright);
    gst_buffer_add_video_region_of_interest_meta(given.get(), "door", 30, 10, 90, 100);
    gst_buffer_add_video_region_of_interest_meta(given.get(), "wall", 150, 10, G_MAXUINT, 40);
    gst_buffer_add_video_region_of_interest_meta(given.get(), "outside", 500, 10, 20, 20);
    const BufferPtr frame = show(std::move(given));
    const Report report = nextReport();
    EXPECT_THAT(report.boxes, ElementsAre(Box{30, 10, 120, 110}, Box{150, 10, 192, 50}));
    EXPECT_THAT(report.innerBoxes, ElementsAre(Near(kBright)));

    const std::vector<Region *> regions = regionsOn(frame.get());
    ASSERT_EQ(regions.size(), 4);
    EXPECT_EQ(regions[3]->parent_id, regions[0]->id);
    EXPECT_NE(regions[0]->id, regions[1]->id);
    EXPECT_FALSE(MessagePtr(gst_bus_pop_filtered(bus.get(), GST_MESSAGE_WARNING)));
}

TEST_F(Api, TheApplicationsTrackIdsLetAResultBeUsedAgain)
{
    open("nnpreproc regions=door region-reuse=10000 !" + inferWith("second") +
         "! nnpostproc post-messages=true");
    for (const uint64_t track : {7, 7, 8}) {
        BufferPtr frame = makeFrame("RGB", kSize, kBright);
        const ResultsPtr own(nnpipe_results_new(kSize.width, kSize.height));
        nnpipe_results_add_detection(own.get(), "wall", 0, 0.5, 0, 0, 192, 128);
        nnpipe_detection_set_track_id(
            nnpipe_results_add_detection(own.get(), "door", 0, 1, 30, 10, 120, 110), track);
        ASSERT_TRUE(nnpipe_results_attach(own.get(), frame.get()));
        show(std::move(frame));
        const Report report = nextReport();
        EXPECT_THAT(report.tracks, ElementsAre(track, 0));
        EXPECT_THAT(report.innerBoxes, ElementsAre(Near(kBright)));
    }
    EXPECT_EQ(counter("infer", "pictures"), 2);
}

TEST_F(Api, TheApplicationsDetectionsAreTrackedAndCounted)
{
    open(R"(nnpostproc post-messages=true lines="{gate: [[96,0], [96,128]]}")");
    setCaps("RGB", kSize);
    BufferPtr last;
    for (int step = 0; step < 16; step++) {
        BufferPtr frame = makeFrame("RGB", kSize, kBright);
        gst_buffer_add_video_region_of_interest_meta(frame.get(), "cart", 10 * step, 10, 40, 40);
        gst_buffer_add_video_region_of_interest_meta(frame.get(), "crate", 10, 70, 40, 40);
        ASSERT_EQ(push(std::move(frame), step * (100 * GST_MSECOND)), GST_FLOW_OK);
        last = pull();
        EXPECT_THAT(nextReport().tracks, testing::UnorderedElementsAre(1, 2));
    }
    EXPECT_THAT(StringPtr(nnpipe_results_to_json(resultsOn(last.get()).get())).get(),
                HasSubstr(R"("classes":{"cart":{"crossings":{"in":0,"out":1}}})"));
}

TEST_F(Api, NnpostprocDrawsTheApplicationsResults)
{
    open("nnpostproc draw=true text-size=0 post-messages=true");
    const auto pixelAt = [&](const BufferPtr &frame, int x, int y) {
        const auto pixel = toRgbx(capsOf("RGB", kSize), frame.get());
        return std::vector(&pixel[(y * kSize.width + x) * 4],
                           &pixel[(y * kSize.width + x) * 4 + 3]);
    };
    const std::vector<uint8_t> dark = pixelAt(show(makeFrame("RGB", kSize, {})), 0, 0);
    nextReport();

    const ResultsPtr own(nnpipe_results_new(kSize.width, kSize.height));
    EXPECT_FALSE(nnpipe_results_add_detection(own.get(), "", 0, 1, 10, 10, NAN, 20));
    NnpipeDetection *added =
        nnpipe_results_add_detection(own.get(), "\xff", 3, 0.5, 20, 20, 100, 100);
    const std::array<guint8, 2> leftHalf = {1, 0};
    nnpipe_detection_set_mask(added, leftHalf.data(), 2, 2);
    const std::array<float, 3> keypoint = {150, 110, 1};
    nnpipe_detection_set_keypoints(added, keypoint.data(), 3);
    nnpipe_results_add_classification(nnpipe_detection_get_results(added), "open", 1, 0.25);

    BufferPtr given = makeFrame("RGB", kSize, {});
    ASSERT_TRUE(nnpipe_results_attach(own.get(), given.get()));
    gst_buffer_add_video_region_of_interest_meta(given.get(), "sign", 120, 20, 40, 40);
    const BufferPtr frame = show(std::move(given));
    for (const auto &[x, y] : {std::pair(98, 60), {30, 60}, {150, 110}, {120, 40}})
        EXPECT_NE(pixelAt(frame, x, y), dark) << x << ", " << y;
    EXPECT_EQ(pixelAt(frame, 85, 60), dark);
    EXPECT_EQ(regionsOn(frame.get()).size(), 2);
    EXPECT_THAT(
        StringPtr(nnpipe_results_to_json(resultsOn(frame.get()).get())).get(),
        HasSubstr(R"("classifications":[{"model":"application","class_id":1,"label":"open")"));
}

TEST_F(Api, ChangedResultsReplaceTheFramesAndItsRegions)
{
    start();
    const BufferPtr frame = show();
    const ResultsPtr results = resultsOn(frame.get());
    nnpipe_results_remove_detection(results.get(), 0);
    nnpipe_results_add_detection(results.get(), "weak", 0, 0.25, 1, 2, 3, 4);
    nnpipe_results_add_detection(results.get(), "strong", 0, 0.5, -50, 6, 7, 800);
    EXPECT_THAT(boxesIn(resultsOn(frame.get()).get()), ElementsAre(Near(kBright)));

    EXPECT_FALSE(
        nnpipe_results_attach(results.get(), BufferPtr(gst_buffer_ref(frame.get())).get()));
    ASSERT_TRUE(nnpipe_results_attach(results.get(), frame.get()));
    EXPECT_THAT(boxesIn(resultsOn(frame.get()).get()),
                ElementsAre(Box{-50, 6, 7, 800}, Box{1, 2, 3, 4}));
    EXPECT_THAT(regionBoxesOn(frame.get()), ElementsAre(Box{0, 6, 7, 128}, Box{1, 2, 3, 4}));
}

TEST_F(Api, CopiesAPictureOfAnyLayoutAsPackedRgb)
{
    constexpr Size kOdd = {33, 20};
    const CapsPtr caps(gst_caps_from_string(capsOf("NV12", kOdd).c_str()));
    Size size;
    const Handle<GBytes, g_bytes_unref> pixels(nnpipe_copy_picture(
        makeFrame("NV12", kOdd, {10, 10, 23, 10}, 8).get(), caps.get(), &size.width, &size.height));
    gsize length = 0;
    const auto *rgb = static_cast<const uint8_t *>(g_bytes_get_data(pixels.get(), &length));
    ASSERT_EQ(length, 33 * 20 * 3);
    EXPECT_EQ(size, kOdd);
    EXPECT_NEAR(rgb[(10 * 33 + 9) * 3], 0x20, 3);
    EXPECT_NEAR(rgb[length - 1], 0xe0, 3);
    EXPECT_FALSE(nnpipe_copy_picture(BufferPtr(gst_buffer_new_allocate(nullptr, 10, nullptr)).get(),
                                     caps.get(), nullptr, nullptr));
}

} // namespace
} // namespace nnpipe::test
