/* Frames in DMA-BUFs, for which a memfd stands in, and overlays that the sink draws. */

#include <sys/mman.h>
#include <unistd.h>

#include <gst/allocators/gstdmabuf.h>

#include "harness.h"

namespace nnpipe::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr Size kSize = {192, 256};
constexpr Rect kBright = {40, 120, 60, 80};
constexpr const char *kShape = ",width=192,height=256,framerate=25/1";

/* Each mapping of the first plane of a frame from watched(). */
std::vector<int> accesses;

std::vector<uint8_t> bytesOf(GstBuffer *frame)
{
    std::vector<uint8_t> bytes(gst_buffer_get_size(frame));
    gst_buffer_extract(frame, 0, bytes.data(), bytes.size());
    return bytes;
}

BufferPtr watched(BufferPtr frame)
{
    GstVideoMeta *meta = gst_buffer_get_video_meta(frame.get());
    static const auto kMap = meta->map;
    meta->map = [](GstVideoMeta *own, guint plane, GstMapInfo *map, gpointer *data, int *stride,
                   GstMapFlags flags) {
        if (plane == 0)
            accesses.push_back(flags & GST_MAP_READWRITE);
        return kMap(own, plane, map, data, stride, flags);
    };
    accesses.clear();
    return frame;
}

BufferPtr inDmaBuf(const char *format)
{
    BufferPtr frame = makeFrame(format, kSize, kBright, 8);
    const std::vector<uint8_t> bytes = bytesOf(frame.get());
    const int descriptor = memfd_create("frame", MFD_CLOEXEC);
    EXPECT_EQ(write(descriptor, bytes.data(), bytes.size()), std::ssize(bytes));
    const ObjectPtr<GstAllocator> allocator(gst_dmabuf_allocator_new());
    gst_buffer_replace_all_memory(
        frame.get(), gst_dmabuf_allocator_alloc(allocator.get(), descriptor, bytes.size()));
    return watched(std::move(frame));
}

bool isDmaBuf(const BufferPtr &frame)
{
    return gst_is_dmabuf_memory(gst_buffer_peek_memory(frame.get(), 0));
}

class DmaBuf : public Elements
{
protected:
    /* What the same elements make of the frame in ordinary memory. */
    std::vector<uint8_t> usualResult(const char *format, const std::string &post = "")
    {
        start(post);
        setCaps(format, kSize);
        std::vector<uint8_t> bytes = bytesOf(process(makeFrame(format, kSize, kBright, 8)).get());
        close();
        return bytes;
    }

    void setDmaCaps(const std::string &format)
    {
        gst_harness_set_src_caps_str(
            harness, ("video/x-raw(memory:DMABuf),format=" + format + kShape).c_str());
    }

    std::string outputCaps() const
    {
        return StringPtr(
                   gst_caps_to_string(CapsPtr(gst_pad_get_current_caps(harness->sinkpad)).get()))
            .get();
    }
};

TEST_F(DmaBuf, IsReadOnceAndThenOnlyWritten)
{
    for (const char *format : {"NV12", "I420", "YUY2", "BGRx", "RGB"}) {
        for (const char *post : {"", "blur=all"}) {
            const std::vector<uint8_t> wanted = usualResult(format, post);
            start(post);
            setDmaCaps(format);
            const BufferPtr drawn = process(inDmaBuf(format));
            EXPECT_THAT(nextReport(), BoxesAround(kBright)) << format;
            EXPECT_EQ(accesses.front(), GST_MAP_READ);
            EXPECT_THAT(std::vector(accesses.begin() + 1, accesses.end()),
                        testing::Each(GST_MAP_WRITE));
            EXPECT_TRUE(isDmaBuf(drawn));
            EXPECT_THAT(outputCaps(), HasSubstr("memory:DMABuf"));
            EXPECT_EQ(bytesOf(drawn.get()), wanted) << format << " " << post;
            close();
        }
    }
}

TEST_F(DmaBuf, HasItsRealFormatInDrmCaps)
{
    for (const auto &[fourcc, format] : {std::pair("NV12", "NV12"),
                                         {"YU12", "I420"},
                                         {"YUYV", "YUY2"},
                                         {"XR24", "BGRx"},
                                         {"BG24", "RGB"},
                                         {"AB24", "RGBA"}}) {
        const std::vector<uint8_t> wanted = usualResult(format);
        start();
        setDmaCaps(std::string("DMA_DRM,drm-format=") + fourcc);
        BufferPtr frame = inDmaBuf(format);
        /* Before 1.24 there is no such format, and this gives the unknown one. */
        gst_buffer_get_video_meta(frame.get())->format = gst_video_format_from_string("DMA_DRM");
        const BufferPtr drawn = process(std::move(frame));
        EXPECT_TRUE(isDmaBuf(drawn));
        EXPECT_THAT(outputCaps(), HasSubstr(fourcc));
        EXPECT_EQ(bytesOf(drawn.get()), wanted) << fourcc;
        close();
    }
}

TEST_F(DmaBuf, WithATiledLayoutIsRefusedByName)
{
    start();
    const std::string format = "format=DMA_DRM,drm-format=NV12:0x0700000000000004";
    const CapsPtr tiled(
        gst_caps_from_string(("video/x-raw(memory:DMABuf)," + format + kShape).c_str()));
    const ObjectPtr<GstPad> sink(gst_element_get_static_pad(element("pre").get(), "sink"));
    EXPECT_FALSE(gst_pad_send_event(sink.get(), gst_event_new_caps(tiled.get())));
    EXPECT_THAT(errors(), ElementsAre(HasSubstr("NV12:0x0700000000000004")));
}

TEST_F(DmaBuf, IsCopiedForASinkThatTakesOnlySystemMemory)
{
    start("! capsfilter caps=video/x-raw");
    setDmaCaps("DMA_DRM,drm-format=NV12");
    const BufferPtr drawn = process(inDmaBuf("NV12"));
    EXPECT_THAT(accesses, ElementsAre(GST_MAP_READ));
    EXPECT_FALSE(isDmaBuf(drawn));
    EXPECT_THAT(outputCaps(), HasSubstr("format=(string)NV12"));
    EXPECT_NE(bytesOf(drawn.get()), bytesOf(makeFrame("NV12", kSize, kBright).get()));
}

TEST_F(DmaBuf, ThatIsStillInUseIsDrawnOnACopy)
{
    const std::string caps = capsOf("NV12", kSize);
    start("blur=all");
    setCaps("NV12", kSize);
    const std::vector<uint8_t> wanted =
        toRgbx(caps, process(makeFrame("NV12", kSize, kBright, 8)).get());
    close();

    start("blur=all");
    setCaps("NV12", kSize);
    const BufferPtr held = inDmaBuf("NV12");
    const std::vector<uint8_t> before = bytesOf(held.get());
    const BufferPtr drawn = process(BufferPtr(gst_buffer_ref(held.get())));
    EXPECT_EQ(toRgbx(caps, drawn.get()), wanted);
    EXPECT_EQ(bytesOf(held.get()), before);
}

TEST_F(DmaBuf, KeepsWhatAnElementInBetweenHasPainted)
{
    start("", "identity name=painter !");
    setCaps("GRAY8", kSize);
    const auto paint = [](GstPad *, GstPadProbeInfo *probe, gpointer) {
        GstBuffer *frame = GST_PAD_PROBE_INFO_BUFFER(probe);
        gst_buffer_memset(frame, 0, 7, gst_buffer_get_size(frame));
        return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(
        ObjectPtr<GstPad>(gst_element_get_static_pad(element("painter").get(), "src")).get(),
        GST_PAD_PROBE_TYPE_BUFFER, paint, nullptr, nullptr);
    const std::vector<uint8_t> drawn = bytesOf(process(inDmaBuf("GRAY8")).get());
    EXPECT_GT(std::ranges::count(drawn, 7), drawn.size() * 0.9);
    EXPECT_LT(std::ranges::count(drawn, 7), drawn.size());
}

class OverlayMeta : public Elements
{
protected:
    BufferPtr processFor(const std::string &post)
    {
        start(post);
        gst_harness_add_propose_allocation_meta(
            harness, GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE, nullptr);
        setCaps("BGRx", kSize);
        return process(watched(makeFrame("BGRx", kSize, kBright, 8)));
    }

    const std::string caps = capsOf("BGRx", kSize);
    const std::vector<uint8_t> plain = toRgbx(caps, makeFrame("BGRx", kSize, kBright).get());
};

TEST_F(OverlayMeta, ShowsWhatWouldHaveBeenDrawnAndLeavesTheFrameAlone)
{
    const BufferPtr frame = processFor("");
    EXPECT_THAT(accesses, ElementsAre(GST_MAP_READ)) << "only for the tensor";
    EXPECT_EQ(toRgbx(caps, frame.get()), plain);
    GstVideoOverlayCompositionMeta *meta =
        gst_buffer_get_video_overlay_composition_meta(frame.get());
    ASSERT_TRUE(meta);

    GstVideoInfo info;
    gst_video_info_set_format(&info, GST_VIDEO_FORMAT_BGRx, kSize.width, kSize.height);
    GstVideoFrame mapped;
    ASSERT_TRUE(gst_video_frame_map(&mapped, &info, frame.get(), GST_MAP_READWRITE));
    gst_video_overlay_composition_blend(meta->overlay, &mapped);
    gst_video_frame_unmap(&mapped);
    const std::vector<uint8_t> blended = toRgbx(caps, frame.get());
    close();

    start();
    setCaps("BGRx", kSize);
    const std::vector<uint8_t> drawn =
        toRgbx(caps, process(makeFrame("BGRx", kSize, kBright)).get());
    EXPECT_NE(drawn, plain);
    for (size_t i = 0; i < drawn.size(); i++)
        ASSERT_TRUE(i % 4 == 3 || std::abs(blended[i] - drawn[i]) <= 3) << i;
}

TEST_F(OverlayMeta, NeverStandsInForBlur)
{
    const BufferPtr frame = processFor("blur=all");
    EXPECT_NE(toRgbx(caps, frame.get()), plain);
}

TEST_F(OverlayMeta, IsNotUsedOnceTheSinkHasChanged)
{
    processFor("");
    const auto refuse = [](GstPad *, GstPadProbeInfo *probe, gpointer) {
        const bool allocates =
            GST_QUERY_TYPE(GST_PAD_PROBE_INFO_QUERY(probe)) == GST_QUERY_ALLOCATION;
        return allocates ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(harness->sinkpad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, refuse, nullptr,
                      nullptr);
    gst_harness_push_upstream_event(harness, gst_event_new_reconfigure());
    const BufferPtr frame = process(makeFrame("BGRx", kSize, kBright));
    EXPECT_FALSE(gst_buffer_get_video_overlay_composition_meta(frame.get()));
    EXPECT_NE(toRgbx(caps, frame.get()), plain);
}

} // namespace
} // namespace nnpipe::test
