/* GstAnalyticsRelationMeta, read with GStreamer's own library and by one of its elements. */

#include <gst/analytics/analytics.h>

#include "harness.h"
#include "reading.h"

namespace nnpipe::test {
namespace {

using testing::ElementsAre;
using testing::SizeIs;

constexpr Size kSize = {192, 128};
constexpr Rect kBright = {40, 20, 60, 80};

using Analytics = Elements;

std::vector<GstAnalyticsMtd> entriesOn(GstBuffer *frame, GstAnalyticsMtdType type)
{
    std::vector<GstAnalyticsMtd> entries;
    GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(frame);
    gpointer state = nullptr;
    for (GstAnalyticsMtd entry;
         meta && gst_analytics_relation_meta_iterate(meta, &state, type, &entry);)
        entries.push_back(entry);
    return entries;
}

std::vector<GstAnalyticsMtd> detectionsOn(GstBuffer *frame)
{
    return entriesOn(frame, gst_analytics_od_mtd_get_mtd_type());
}

Box boxOf(GstAnalyticsODMtd detection)
{
    Rect rect;
    float score = 0;
    gst_analytics_od_mtd_get_location(&detection, &rect.x, &rect.y, &rect.width, &rect.height,
                                      &score);
    return Box::of(rect);
}

GstAnalyticsRelTypes relationOf(const GstAnalyticsMtd &from, const GstAnalyticsMtd &to)
{
    return gst_analytics_relation_meta_get_relation(from.meta, from.id, to.id);
}

TEST_F(Analytics, ACascadeIsWrittenOnceWithItsTracksAndParents)
{
    open("nnpreproc !" + inferWith("finder") +
         "! nnpostproc labels=none,thing track=true ! "
         "videoconvert ! video/x-raw,format=BGRx ! nnpreproc regions=all region-margin=0.25 !" +
         inferWith("second", "") + "! nnpostproc ! video/x-raw,width=384,height=256 ! queue");
    setCaps("RGB", kSize);
    const BufferPtr frame = process(makeFrame("RGB", kSize, kBright));

    std::vector<GstAnalyticsMtd> found = detectionsOn(frame.get());
    ASSERT_THAT(found, SizeIs(2));
    EXPECT_THAT(boxOf(found[0]), Near(Rect{80, 40, 120, 160}));
    EXPECT_STREQ(g_quark_to_string(gst_analytics_od_mtd_get_obj_type(found.data())), "thing");
    EXPECT_EQ(relationOf(found[0], found[1]), GST_ANALYTICS_REL_TYPE_CONTAIN);
    EXPECT_EQ(relationOf(found[1], found[0]), GST_ANALYTICS_REL_TYPE_IS_PART_OF);
    const auto tracks = entriesOn(frame.get(), gst_analytics_tracking_mtd_get_mtd_type());
    ASSERT_THAT(tracks, SizeIs(1));
    EXPECT_EQ(relationOf(found[0], tracks[0]), GST_ANALYTICS_REL_TYPE_RELATE_TO);
}

TEST_F(Analytics, OthersEntriesStayAndOursAreAddedOnce)
{
    open("nnpreproc !" + inferWith("finder") +
         "! nnpostproc ! nnpostproc ! video/x-raw,format=BGRx ! queue");
    setCaps("RGB", kSize);
    BufferPtr given = makeFrame("RGB", kSize, kBright);
    GstAnalyticsODMtd theirs;
    gst_analytics_relation_meta_add_od_mtd(gst_buffer_add_analytics_relation_meta(given.get()),
                                           g_quark_from_string("theirs"), 1, 2, 3, 4, 1, &theirs);
    const BufferPtr frame = process(std::move(given));
    const std::vector<GstAnalyticsMtd> found = detectionsOn(frame.get());
    ASSERT_THAT(found, SizeIs(2));
    EXPECT_EQ(boxOf(found[0]), (Box{1, 2, 4, 6}));
    EXPECT_THAT(boxOf(found[1]), Near(kBright));
}

#if GST_CHECK_VERSION(1, 28, 0)
TEST_F(Analytics, ClassesAndMasksHangOnTheirDetection)
{
    const ResultsPtr own(nnpipe_results_new(kSize.width, kSize.height));
    NnpipeDetection *added = nnpipe_results_add_detection(own.get(), "door", 3, 1, 20, 20, 100, 60);
    const std::array<guint8, 4> cells = {1, 0, 0, 1};
    nnpipe_detection_set_mask(added, cells.data(), 4, 4);
    nnpipe_results_add_classification(nnpipe_detection_get_results(added), "open", 1, 0.25);
    const BufferPtr frame = makeFrame("RGB", kSize, {});
    nnpipe_results_attach(own.get(), frame.get());

    const GstAnalyticsMtd door = detectionsOn(frame.get()).at(0);
    const GstAnalyticsMtd answer =
        entriesOn(frame.get(), gst_analytics_cls_mtd_get_mtd_type()).at(0);
    const GstAnalyticsMtd mask =
        entriesOn(frame.get(), gst_analytics_segmentation_mtd_get_mtd_type()).at(0);
    EXPECT_EQ(relationOf(door, answer), GST_ANALYTICS_REL_TYPE_RELATE_TO);
    EXPECT_EQ(relationOf(door, mask), GST_ANALYTICS_REL_TYPE_RELATE_TO);
    EXPECT_EQ(gst_analytics_cls_mtd_get_level(&answer, 0), 0.25);

    Rect place;
    guint width = 0;
    guint height = 0;
    const BufferPtr ids(
        gst_analytics_segmentation_mtd_get_mask(&mask, &place.x, &place.y, &width, &height));
    std::array<uint8_t, 4> stored = {};
    gst_buffer_extract(ids.get(), 0, stored.data(), stored.size());
    EXPECT_THAT(stored, ElementsAre(3, 0, 0, 3));
    EXPECT_EQ(Rect(place.x, place.y, width, height), (Rect{20, 20, 80, 40}));
}

TEST_F(Analytics, GStreamersOwnTrackerFollowsOurDetections)
{
    open("nnpreproc !" + inferWith("finder") + "! nnpostproc ! ioutracker");
    setCaps("RGB", kSize);
    std::vector<guint64> ids;
    for (const int left : {10, 12, 14, 120}) {
        ASSERT_EQ(push(makeFrame("RGB", kSize, {left, 20, 60, 80}), left * GST_MSECOND),
                  GST_FLOW_OK);
        const BufferPtr frame = pull();
        GstAnalyticsTrackingMtd track;
        const GstAnalyticsMtd found = detectionsOn(frame.get()).at(0);
        ASSERT_TRUE(gst_analytics_relation_meta_get_direct_related(
            found.meta, found.id, GST_ANALYTICS_REL_TYPE_RELATE_TO,
            gst_analytics_tracking_mtd_get_mtd_type(), nullptr, &track));
        gst_analytics_tracking_mtd_get_info(&track, &ids.emplace_back(), nullptr, nullptr, nullptr);
    }
    EXPECT_THAT(ids, ElementsAre(ids[0], ids[0], ids[0], testing::Ne(ids[0])));
}
#endif

} // namespace
} // namespace nnpipe::test
