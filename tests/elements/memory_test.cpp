/* Frames in the kinds of memory that cameras and decoders give, and frames that are kept. */

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <gst/allocators/gstfdmemory.h>

#include "harness.h"
#include "reading.h"

namespace nnpipe::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Size kSize = {192, 128};
constexpr Rect kBright = {40, 20, 60, 80};
constexpr gsize kBytes = kSize.width * kSize.height * 3 / 2;

std::vector<uint8_t> bytesOf(GstBuffer *frame)
{
    std::vector<uint8_t> bytes(kBytes);
    gst_buffer_extract(frame, 0, bytes.data(), kBytes);
    return bytes;
}

class Memory : public Elements
{
protected:
    /* The results are drawn, and what the frame was made of is as it was. */
    void expectDrawnOnACopy(BufferPtr given, const std::function<std::vector<uint8_t>()> &original)
    {
        start();
        setCaps("NV12", kSize);
        const BufferPtr drawn = process(std::move(given));
        EXPECT_THAT(nextReport(), BoxesAround(kBright));
        EXPECT_NE(bytesOf(drawn.get()), pixels);
        EXPECT_EQ(original(), pixels);
        EXPECT_EQ(counter("post", "copies"), 1);
    }

    BufferPtr frameInFile(int access)
    {
        const int descriptor = ::open(file.c_str(), access);
        const ObjectPtr<GstAllocator> allocator(gst_fd_allocator_new());
        BufferPtr frame(gst_buffer_new());
        gst_buffer_append_memory(
            frame.get(),
            gst_fd_allocator_alloc(allocator.get(), descriptor, kBytes, GST_FD_MEMORY_FLAG_NONE));
        return frame;
    }

    std::vector<uint8_t> pixels = bytesOf(makeFrame("NV12", kSize, kBright).get());
    const std::string file = scratch.write("frame.raw", {pixels.begin(), pixels.end()});
};

TEST_F(Memory, ReadOnlyPagesAreDrawnOnACopy)
{
    const int descriptor = ::open(file.c_str(), O_RDONLY);
    auto *pages =
        static_cast<uint8_t *>(mmap(nullptr, kBytes, PROT_READ, MAP_SHARED, descriptor, 0));
    ::close(descriptor);
    expectDrawnOnACopy(BufferPtr(gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, pages,
                                                             kBytes, 0, kBytes, nullptr, nullptr)),
                       [&] { return std::vector(pages, pages + kBytes); });
    munmap(pages, kBytes);
}

TEST_F(Memory, AReadOnlyDescriptorIsDrawnOnACopy)
{
    expectDrawnOnACopy(frameInFile(O_RDONLY), [&] { return bytesOf(frameInFile(O_RDONLY).get()); });
}

TEST_F(Memory, AWritableDescriptorIsDrawnOnInPlace)
{
    start();
    setCaps("NV12", kSize);
    const BufferPtr drawn = process(frameInFile(O_RDWR));
    EXPECT_THAT(nextReport(), BoxesAround(kBright));
    EXPECT_TRUE(gst_is_fd_memory(gst_buffer_peek_memory(drawn.get(), 0)));
    EXPECT_NE(bytesOf(frameInFile(O_RDONLY).get()), pixels);
}

TEST_F(Memory, APoolOfTwoGetsItsOwnBuffersBackWithoutResults)
{
    for (const bool live : {false, true}) {
        open("nnpreproc !" + inferWith("takes 5") + "! nnpostproc post-messages=true", live);
        setCaps("NV12", kSize);
        gst_harness_set_drop_buffers(harness, TRUE);
        const ObjectPtr<GstBufferPool> pool(gst_buffer_pool_new());
        GstStructure *config = gst_buffer_pool_get_config(pool.get());
        gst_buffer_pool_config_set_params(config, nullptr, kBytes, 2, 2);
        gst_buffer_pool_set_config(pool.get(), config);
        gst_buffer_pool_set_active(pool.get(), TRUE);

        const GQuark used = g_quark_from_static_string("used");
        int fresh = 0;
        for (int i = 0; i < 50; i++) {
            GstBuffer *buffer = nullptr;
            ASSERT_EQ(gst_buffer_pool_acquire_buffer(pool.get(), &buffer, nullptr), GST_FLOW_OK);
            fresh += !gst_mini_object_get_qdata(GST_MINI_OBJECT(buffer), used);
            gst_mini_object_set_qdata(GST_MINI_OBJECT(buffer), used, buffer, nullptr);
            EXPECT_FALSE(resultsOn(buffer));
            EXPECT_THAT(regionsOn(buffer), IsEmpty());
            gst_buffer_fill(buffer, 0, pixels.data(), kBytes);
            ASSERT_EQ(push(BufferPtr(buffer), i * GST_SECOND / 25), GST_FLOW_OK);
        }
        for (uint64_t i = 0; i < 50; i++)
            EXPECT_EQ(nextReport().frame, i);
        EXPECT_EQ(fresh, 2);
        close();
        gst_buffer_pool_set_active(pool.get(), FALSE);
    }
}

TEST_F(Memory, FramesOutliveTheirPipelineAndItsWorker)
{
    for (const char *end : {"", "! nnpostproc keep-tensors=true"}) {
        open("nnpreproc !" + inferWith("finder", "isolation=process") + end);
        setCaps("NV12", kSize);
        const BufferPtr shared = makeFrame("NV12", kSize, kBright);
        const BufferPtr frame = process(BufferPtr(gst_buffer_ref(shared.get())));
        close();

        const BufferPtr copy(gst_buffer_copy_deep(frame.get()));
        const ResultsPtr results = resultsOn(copy.get());
        EXPECT_THAT(valuesOf<float>(nnpipe_results_get_tensor(results.get(), 2)),
                    ElementsAre(0.75F));
        EXPECT_EQ(bytesOf(copy.get()) != pixels, *end != '\0');
    }
}

} // namespace
} // namespace nnpipe::test
