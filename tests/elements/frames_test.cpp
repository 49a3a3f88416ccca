/* Formats, memory layouts, drawing and conversion. */

#include "gst/common/video_frame.h"
#include "harness.h"

#include "base/text.h"

namespace nnpipe::test {
namespace {

using testing::ElementsAre;

constexpr Size kSize = {322, 201};
constexpr Rect kBright = {100, 60, 120, 90};

/* The finder's class is drawn in red. */
bool hasBoxEdgeNear(const std::vector<uint8_t> &rgbx, int width, int x, int y)
{
    for (int column = std::max(0, x - 5); column <= x + 5; column++) {
        const uint8_t *pixel = &rgbx[(static_cast<size_t>(y) * width + column) * 4];
        if (pixel[0] > pixel[1] + 80 && pixel[0] > pixel[2] + 80)
            return true;
    }
    return false;
}

gconstpointer pixelsOf(GstBuffer *buffer)
{
    return gst_buffer_peek_memory(buffer, 0);
}

TEST_F(Elements, FindAndDrawInEveryFormatWithAndWithoutPadding)
{
    start();
    for (const std::string &format : split(NNPIPE_FORMATS, ',')) {
        SCOPED_TRACE(format);
        const std::string caps = capsOf(format.c_str(), kSize);
        setCaps(format.c_str(), kSize);
        const auto packed = toRgbx(caps, process(makeFrame(format.c_str(), kSize, kBright)).get());
        const Report report = nextReport();
        EXPECT_THAT(report, BoxesAround(kBright));
        EXPECT_EQ(hasBoxEdgeNear(packed, kSize.width, 100, 120), format != "GRAY8");

        const auto padded =
            toRgbx(caps, process(makeFrame(format.c_str(), kSize, kBright, 26)).get());
        EXPECT_EQ(nextReport().boxes, report.boxes);
        EXPECT_TRUE(padded == packed);
    }
    EXPECT_EQ(counter("post", "conversions"), 0);
    EXPECT_EQ(counter("post", "copies"), 0);
}

TEST_F(Elements, FollowCapsThatChangeWithFramesInFlight)
{
    start();
    const std::vector<std::tuple<const char *, Size, Rect>> frames = {
        {"NV12", {320, 180}, {20, 20, 100, 60}},
        {"NV12", {320, 240}, {200, 150, 100, 80}},
        {"YUY2", {161, 91}, {30, 40, 50, 30}},
        {"RGB", {90, 250}, {10, 100, 40, 120}}};
    for (const auto &[format, size, bright] : frames) {
        setCaps(format, size);
        ASSERT_EQ(push(makeFrame(format, size, bright)), GST_FLOW_OK);
    }
    for (const auto &[format, size, bright] : frames) {
        const Report report = nextReport();
        EXPECT_EQ(report.size, size);
        EXPECT_THAT(report, BoxesAround(bright));
    }
}

BufferPtr croppedFrame(const Rect &crop)
{
    BufferPtr frame = makeFrame("NV12", {400, 300}, {150, 120, 100, 80}, 2);
    GstVideoCropMeta *meta = gst_buffer_add_video_crop_meta(frame.get());
    meta->x = crop.x;
    meta->y = crop.y;
    meta->width = crop.width;
    meta->height = crop.height;
    return frame;
}

TEST_F(Elements, HonourCropMetaWhenCapsHaveTheCroppedSize)
{
    start();
    setCaps("NV12", {200, 150});
    const BufferPtr drawn = process(croppedFrame({101, 81, 200, 150}));
    const Report report = nextReport();
    EXPECT_EQ(report.size, (Size{200, 150}));
    EXPECT_THAT(report, BoxesAround(Rect{49, 39, 100, 80}));
    EXPECT_TRUE(hasBoxEdgeNear(toRgbx(capsOf("NV12", {400, 300}), drawn.get()), 400, 150, 170));
}

TEST_F(Elements, HonourCropMetaWhenCapsHaveTheStoredSize)
{
    start();
    setCaps("NV12", {400, 300});
    process(croppedFrame({200, 100, 200, 150}));
    EXPECT_THAT(nextReport(), BoxesAround(Rect{200, 120, 50, 80}));
}

TEST_F(Elements, ConvertACroppedFrame)
{
    start();
    gst_harness_set_sink_caps_str(harness, "video/x-raw,format=BGRx");
    setCaps("NV12", {200, 150});
    const BufferPtr drawn = process(croppedFrame({100, 80, 200, 150}));
    const auto pixels = toRgbx(capsOf("BGRx", {200, 150}), drawn.get());
    EXPECT_TRUE(hasBoxEdgeNear(pixels, 200, 50, 90));
    EXPECT_GT(pixels[(size_t{90} * 200 + 70) * 4], 200);
    EXPECT_EQ(gst_buffer_get_video_crop_meta(drawn.get()), nullptr);
}

TEST_F(Elements, ConvertTheFormatOnlyForASinkThatDemandsIt)
{
    start();
    for (const auto &[offered, expected] :
         std::vector<std::pair<std::string, const char *>>{{"{BGRx,YUY2}", "YUY2"},
                                                           {"BGRx", "BGRx"},
                                                           {"{GRAY8,RGB16,BGRx}", "BGRx"},
                                                           {"RGB16", "RGB16"}}) {
        SCOPED_TRACE(offered);
        gst_harness_set_sink_caps_str(harness,
                                      ("video/x-raw,width=[1,8192],format=" + offered).c_str());
        setCaps("YUY2", kSize);
        const BufferPtr drawn = process(makeFrame("YUY2", kSize, kBright));
        const std::string caps = capsOf(expected, kSize);
        ASSERT_TRUE(gst_caps_is_subset(CapsPtr(gst_pad_get_current_caps(harness->sinkpad)).get(),
                                       CapsPtr(gst_caps_from_string(caps.c_str())).get()));
        EXPECT_TRUE(hasBoxEdgeNear(toRgbx(caps, drawn.get()), kSize.width, 100, 120));
    }
    EXPECT_EQ(counter("post", "conversions"), 3);
}

TEST_F(Elements, ScaleWithBordersForADisplayOfOneSize)
{
    start();
    gst_harness_set_sink_caps_str(harness, "video/x-raw,format=BGRx,width=640,height=640");
    setCaps("YUY2", {320, 200});
    const auto pixels =
        toRgbx(capsOf("BGRx", {640, 640}), process(makeFrame("YUY2", {320, 200}, kBright)).get());
    EXPECT_THAT(nextReport(), BoxesAround(kBright));
    EXPECT_EQ(pixels[(size_t{100} * 640 + 320) * 4], 0);
    EXPECT_TRUE(hasBoxEdgeNear(pixels, 640, 200, 120 + 290));
    EXPECT_FALSE(hasBoxEdgeNear(pixels, 640, 200, 120 + 310));
}

TEST_F(Elements, DrawInTheRightPlaceAfterAScaler)
{
    start("", "videoscale ! video/x-raw,width=640,height=400 !");
    setCaps("NV12", {320, 200});
    const BufferPtr drawn = process(makeFrame("NV12", {320, 200}, kBright));
    EXPECT_THAT(nextReport(), BoxesAround(kBright));
    EXPECT_TRUE(hasBoxEdgeNear(toRgbx(capsOf("NV12", {640, 400}), drawn.get()), 640, 200, 250));
}

TEST_F(Elements, LeaveASharedFrameAloneAndCopyItOnlyToDraw)
{
    start();
    setCaps("NV12", kSize);
    const auto share = [](const BufferPtr &frame) {
        return BufferPtr(gst_buffer_ref(frame.get()));
    };
    const std::string caps = capsOf("NV12", kSize);

    const BufferPtr empty = makeFrame("NV12", kSize, {});
    EXPECT_EQ(pixelsOf(process(share(empty)).get()), pixelsOf(empty.get()));
    EXPECT_THAT(nextReport().boxes, testing::IsEmpty());

    const BufferPtr original = makeFrame("NV12", kSize, kBright, 8);
    EXPECT_TRUE(
        hasBoxEdgeNear(toRgbx(caps, process(share(original)).get()), kSize.width, 100, 120));
    EXPECT_FALSE(hasBoxEdgeNear(toRgbx(caps, original.get()), kSize.width, 100, 120));

    gst_util_set_object_arg(G_OBJECT(element("post").get()), "draw", "false");
    EXPECT_EQ(pixelsOf(process(share(original)).get()), pixelsOf(original.get()));
    EXPECT_EQ(counter("post", "copies"), 1);
}

TEST_F(Elements, DrawOnlyInTheLastOfTwoStages)
{
    start("",
          "nnpostproc ! tee name=between ! nnpreproc name=second ! nninfer backend=finder model=" +
              scratch.write("second.bin", "anything") + " !");
    setCaps("RGB", kSize);
    const BufferPtr drawn = process(makeFrame("RGB", kSize, kBright));
    const Report report = nextReport();
    ASSERT_EQ(report.boxes.size(), 2);
    /* A label from the first stage would be bright, and would have enlarged the second's box. */
    EXPECT_EQ(report.boxes[0], report.boxes[1]);
    EXPECT_TRUE(hasBoxEdgeNear(toRgbx(capsOf("RGB", kSize), drawn.get()), kSize.width, 100, 120));
}

TEST_F(Elements, RefuseABufferThatIsSmallerThanItsMetaSays)
{
    start();
    setCaps("RGB", kSize);
    BufferPtr frame = makeFrame("RGB", kSize, kBright, 2);
    gst_buffer_set_size(frame.get(), 20000);
    EXPECT_NE(push(std::move(frame)), GST_FLOW_OK);
    EXPECT_THAT(errors(), ElementsAre(Mentions("20000 bytes", "322x201 RGB")));
}

} // namespace
} // namespace nnpipe::test
