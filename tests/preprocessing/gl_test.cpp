/* The GL module on Mesa's software renderer, with the random inputs that the CPU's tests have. */

#include <cstring>

#include <gmock/gmock.h>

#include "base/text.h"
#include "eval/reference_pixels.h"
#include "gst/common/memory_caps.h"
#include "gst/gl/gl_module.h"
#include "preproc/preprocessor.h"
#include "support/random_inputs.h"

namespace nnpipe::test {
namespace {

/* A frame of noise in one of the formats. */
struct Noise {
    Noise(Dice &dice, unsigned seed, Size size)
    {
        const std::vector<std::string> formats = words(NNPIPE_GL_FORMATS, ", ");
        const std::string &format = formats[seed % formats.size()];
        if (format == "YUY2" || format == "UYVY")
            size.width += size.width % 2;
        if (containsAny(format, {"nv12", "nv21", "i420", "yv12"}))
            size.height += size.height % 2;
        gst_video_info_set_format(&info, gst_video_format_from_string(format.c_str()), size.width,
                                  size.height);
        if (GST_VIDEO_INFO_IS_YUV(&info))
            gst_video_colorimetry_from_string(&info.colorimetry,
                                              dice.oneOf({"bt601", "bt709", "bt2020", "1:4:0:0"}));
        caps.reset(gst_video_info_to_caps(&info));
        std::vector<uint8_t> bytes(info.size);
        std::ranges::generate(bytes, [&] { return dice.between(0, 255); });
        buffer.reset(gst_buffer_new_memdup(bytes.data(), bytes.size()));
        mapped = std::make_unique<VideoFrame>(info, buffer.get(), GST_MAP_READ);
    }

    GstVideoInfo info = {};
    CapsPtr caps;
    BufferPtr buffer;
    std::unique_ptr<VideoFrame> mapped;
};

class EveryApi : public testing::TestWithParam<const char *>
{
protected:
    void SetUp() override
    {
        g_setenv("GST_GL_PLATFORM", "egl", TRUE);
        g_setenv("GST_GL_WINDOW", "egl-device", TRUE);
        g_setenv("GST_GL_API", GetParam(), TRUE);
        gst_init(nullptr, nullptr);
        gl = loadModule<GlModule>(GL_MODULE_FILE, "nnpipe_gl").makePreprocessor();
    }

    /* The tensor is followed by bytes that must stay as they are. */
    std::pair<InputMapping, std::shared_ptr<TensorMemory>> run(const Noise &frame,
                                                               const Rect &region,
                                                               const InputSpec &spec,
                                                               const DisplayGeometry &display = {})
    {
        constexpr size_t kSpare = 128;
        auto memory = std::make_shared<TensorMemory>(spec.bytes() + kSpare);
        std::memset(memory->data(), 0x7b, memory->size());
        memory->setPaddingKey(1);
        const std::unique_ptr<GlFrame> textures = gl->import(frame.caps.get(), frame.buffer.get());
        EXPECT_TRUE(textures->wasCopied());
        const InputMapping mapping = gl->run(*textures, spec, region, *memory, display);
        EXPECT_EQ(memory->paddingKey(), 0);
        EXPECT_THAT(std::vector(memory->data() + spec.bytes(), memory->data() + memory->size()),
                    testing::Each(0x7b));
        return {mapping, memory};
    }

    std::unique_ptr<GlPreprocessor> gl;
};

INSTANTIATE_TEST_SUITE_P(Gl, EveryApi, testing::Values("gles2", "opengl3"),
                         [](const auto &tested) { return std::string(tested.param); });

/* The promise is 2 levels. The shader rounds only once. */
TEST_P(EveryApi, AgreesWithTheReference)
{
    for (unsigned seed = 0; seed < 630; seed++) {
        Dice dice(seed);
        const Noise frame(dice, seed, dice.size());
        const Rect region = randomRegion(dice, sizeOf(frame.info));
        const InputSpec spec = randomSpec(dice);
        const auto [mapping, tensor] = run(frame, region, spec);
        ASSERT_LE(reference::worstError(frame.mapped->image(), spec, mapping, tensor), 0.6)
            << "seed " << seed << ", " << GST_VIDEO_INFO_NAME(&frame.info);
    }
}

TEST_P(EveryApi, TurnsAndFiltersAsTheCpuDoes)
{
    using enum Interpolation;
    for (unsigned seed = 0; seed < 420; seed++) {
        Dice dice(seed);
        const Noise frame(dice, seed, {dice.between(1, 120), dice.between(1, 60)});
        const Rect region = randomRegion(dice, sizeOf(frame.info));
        const InputSpec spec = {
            .size = {dice.between(16, 45), dice.between(16, 30)},
            .resize = dice.oneOf({Resize::Stretch, Resize::Letterbox, Resize::Crop}),
            .color = dice.oneOf({ColorOrder::Rgb, ColorOrder::Bgr}),
            .padColor = PerChannel{10, 20, 30},
            .interpolation = dice.oneOf({Linear, LinearAntialias, CubicAntialias, Area, Nearest})};
        const DisplayGeometry display = {
            Orientation::rotation(dice.between(0, 3), dice.between(0, 1)), dice.oneOf({1.0, 1.5})};
        const auto [mapping, tensor] = run(frame, region, spec, display);

        TensorMemory wanted(spec.bytes());
        ASSERT_EQ(mapping, Preprocessor(spec).run(frame.mapped->image(), region, wanted, display));
        for (size_t i = 0; i < spec.bytes() / sizeof(float); i++)
            ASSERT_NEAR(reinterpret_cast<const float *>(tensor->data())[i],
                        reinterpret_cast<const float *>(wanted.data())[i], 2)
                << "seed " << seed << ", " << GST_VIDEO_INFO_NAME(&frame.info);
    }
}

TEST_P(EveryApi, RefusesAFilterThatADriverWouldCutShort)
{
    Dice dice(0);
    const Noise frame(dice, 0, {400, 400});
    const InputSpec spec = {.size = {2, 2}, .interpolation = Interpolation::Area};
    EXPECT_THAT(
        [&] {
            run(frame, Rect::of({400, 400}), spec);
        },
        testing::ThrowsMessage<Error>(testing::HasSubstr("cannot shrink")));
}

} // namespace
} // namespace nnpipe::test
