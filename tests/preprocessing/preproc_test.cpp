#include <cstring>

#include <gmock/gmock.h>

#include "eval/reference_pixels.h"
#include "preproc/preprocessor.h"
#include "support/random_inputs.h"
#include "support/test_image.h"

namespace nnpipe::test {
namespace {

using namespace reference;

using testing::Each;

class EveryTarget : public testing::TestWithParam<kernels::Kernels>
{
protected:
    /* The tensor is followed by bytes that must stay as they are. */
    static std::pair<InputMapping, std::shared_ptr<TensorMemory>>
    run(const Image &image, const Rect &region, const InputSpec &spec)
    {
        constexpr size_t kSpare = 128;
        auto memory = std::make_shared<TensorMemory>(spec.bytes() + kSpare);
        std::memset(memory->data(), 0x7b, memory->size());
        const InputMapping mapping = Preprocessor(spec, GetParam()).run(image, region, *memory);
        EXPECT_THAT(std::vector(memory->data() + spec.bytes(), memory->data() + memory->size()),
                    Each(0x7b));
        return {mapping, memory};
    }
};

INSTANTIATE_TEST_SUITE_P(Simd, EveryTarget, testing::ValuesIn(kernels::all()),
                         [](const auto &tested) { return std::string(tested.param.target); });

/* The promise is 2 levels. The kernels round only once, so they are held to little over half. */
TEST_P(EveryTarget, AgreesWithTheReferenceAndStaysInsideRows)
{
    using enum FencedRows::Fence;
    for (unsigned seed = 0; seed < 1200; seed++) {
        Dice dice(seed);
        const Format &format = allFormats()[seed % allFormats().size()];
        const Size size = dice.size();
        const auto fence = dice.oneOf({BeforeEachRow, AfterEachRow, AfterLastRow});
        TestImage image(format, size, fence, dice.between(0, 37));
        image.fill([&](size_t) { return dice.between(0, 255); });
        image.colorimetry =
            dice.oneOf<Colorimetry>({{0.299, 0.114}, {0.2126, 0.0722}, {0.2627, 0.0593}});
        image.colorimetry.fullRange = dice.between(0, 1);

        const Rect region = randomRegion(dice, size);
        const InputSpec spec = randomSpec(dice);
        const auto [mapping, tensor] = run(image, region, spec);
        /* RGB is rounded as OpenCV rounds it. */
        const double scaling = image.model == ColorModel::Rgb ? 0.9 : 0.05;
        ASSERT_LE(worstError(image, spec, mapping, tensor),
                  scaling + (spec.type == DataType::Float32 ? 0 : 0.5))
            << "seed " << seed << ", " << format.name;
    }
}

/* Of floats that are planes of pixels. */
std::vector<float> floatsOf(const TensorMemory &memory, const InputSpec &spec)
{
    const auto *values = reinterpret_cast<const float *>(memory.data());
    const std::span all(values, spec.bytes() / sizeof(float));
    return {all.begin(), all.end()};
}

/* Each component by itself, with each output a weighted sum as FilterTable has it. */
double filtered(const Component &component, const ScalePlan &plan, const FilterTable &across,
                const FilterTable &down, int x, int y)
{
    const auto sample = [&](int column, int row) {
        return *component.at((plan.across.start >> component.shiftX) + across.firsts[x] + column,
                             (plan.down.start >> component.shiftY) + down.firsts[y] + row);
    };
    const FilterTable &first = plan.downFirst ? down : across;
    const FilterTable &second = plan.downFirst ? across : down;
    const auto [firstAt, secondAt] = plan.downFirst ? std::pair(y, x) : std::pair(x, y);
    double sum = 0;
    for (int outer = 0; outer < second.taps; outer++) {
        double line = 0;
        for (int inner = 0; inner < first.taps; inner++)
            line += first.weights[firstAt * first.taps + inner] *
                    (plan.downFirst ? sample(outer, inner) : sample(inner, outer));
        sum += second.weights[secondAt * second.taps + outer] * std::clamp(line, 0.0, 255.0);
    }
    return std::clamp(sum, 0.0, 255.0);
}

TEST_P(EveryTarget, FiltersEveryFormatAndStaysInsideRows)
{
    using enum Interpolation;
    using enum FencedRows::Fence;
    for (unsigned seed = 0; seed < 240; seed++) {
        Dice dice(seed);
        TestImage image(allFormats()[seed % allFormats().size()], dice.size(),
                        dice.oneOf({BeforeEachRow, AfterEachRow, AfterLastRow}));
        image.fill([&](size_t) { return dice.between(0, 255); });
        const int left = dice.between(0, image.size.width / 2);
        const int top = dice.between(0, image.size.height / 2);
        const Rect region = {left, top, image.size.width - left, image.size.height - top};
        const InputSpec spec = {.size = {dice.between(1, 45), dice.between(1, 20)},
                                .interpolation =
                                    dice.oneOf({LinearAntialias, CubicAntialias, Area, Nearest})};
        const std::vector<float> red = floatsOf(*run(image, region, spec).second, spec);

        const bool yuv = image.model == ColorModel::Yuv;
        ScalePlan plan = ScalePlan::of(spec, image.size, region);
        plan.downFirst &= !yuv;
        const ColorMatrix matrix = ColorMatrix::yuvToRgb(image.colorimetry);
        std::vector<double> wanted(red.size() / 3, yuv ? matrix.offset[0] : 0);
        for (int i = 0; i < (yuv ? 3 : 1); i++) {
            const Component &component = image.components[i];
            const FilterTable across(plan.across, component.shiftX, spec.interpolation);
            const FilterTable down(plan.down, component.shiftY, spec.interpolation);
            for (int at = 0; at < std::ssize(wanted); at++)
                wanted[at] += (yuv ? matrix.gain[0][i] : 1) * filtered(component, plan, across,
                                                                       down, at % spec.size.width,
                                                                       at / spec.size.width);
        }
        for (size_t at = 0; at < wanted.size(); at++)
            ASSERT_NEAR(red[at], std::clamp(wanted[at], 0.0, 255.0), yuv ? 0.01 : 1.2) << seed;
    }
}

TEST_P(EveryTarget, TurnsAPictureIntoEveryKindOfTensor)
{
    for (unsigned seed = 0; seed < 400; seed++) {
        Dice dice(seed);
        const Orientation turn = Orientation::rotation(dice.between(0, 3), dice.between(0, 1));
        TestImage stored(formatNamed("RGB"), dice.size());
        stored.fill([&](size_t) { return dice.between(0, 255); });
        TestImage upright(formatNamed("RGB"), turn.apply(stored.size));
        for (int y = 0; y < stored.size.height; y++) {
            for (int x = 0; x < stored.size.width; x++) {
                const Rect to = turn.apply(Rect{x, y, 1, 1}, stored.size);
                std::memcpy(upright.components[0].at(to.x, to.y), stored.components[0].at(x, y), 3);
            }
        }

        const InputSpec spec = randomSpec(dice);
        const auto tensor = std::make_shared<TensorMemory>(spec.bytes());
        const InputMapping mapping =
            Preprocessor(spec, GetParam()).run(stored, Rect::of(stored.size), *tensor, {turn});
        ASSERT_EQ(mapping.upright(), placePicture(spec, upright.size, Rect::of(upright.size)));
        ASSERT_LE(worstError(upright, spec, mapping.upright(), tensor), 1.4) << seed;
    }
}

TEST_P(EveryTarget, SaturatesWhatDoesNotFitEightBits)
{
    TestImage image(formatNamed("RGB"), {20, 1});
    image.fill([](size_t component) { return component == 0 ? 0 : 255; });
    InputSpec spec{
        .size = {20, 1}, .layout = Layout::Nhwc, .mean = {128, 128, 128}, .scale = {4, 4, 4}};

    spec.type = DataType::UInt8;
    auto tensor = run(image, Rect::of(image.size), spec).second;
    EXPECT_THAT(std::vector(tensor->data() + 57, tensor->data() + 60),
                testing::ElementsAre(0, 255, 255));
    spec.type = DataType::Int8;
    tensor = run(image, Rect::of(image.size), spec).second;
    EXPECT_THAT(std::vector(tensor->data(), tensor->data() + 3),
                testing::ElementsAre(0x80, 127, 127));
}

TEST(Dispatch, PicksTheVectorUnit)
{
    const std::string target = kernels::best().target;
#if defined(__aarch64__)
    EXPECT_THAT(target, testing::StartsWith("NEON"));
#elif defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2"))
        GTEST_SKIP() << "this processor has no AVX2";
    EXPECT_EQ(target, "AVX2");
#else
    GTEST_SKIP() << "no vector unit is promised here; using " << target;
#endif
}

TEST(Placement, LetterboxesAndCrops)
{
    const auto place = [](Size frame, Size tensor, Resize resize, Align align = Align::Center) {
        return placePicture({tensor, resize, align}, frame, Rect::of(frame));
    };
    EXPECT_EQ(place({1920, 1080}, {640, 640}, Resize::Letterbox).picture, (Rect{0, 140, 640, 360}));
    EXPECT_EQ(place({1080, 1920}, {640, 640}, Resize::Letterbox, Align::TopLeft).picture,
              (Rect{0, 0, 360, 640}));
    /* An odd remainder goes to the bottom. */
    EXPECT_EQ(place({100, 51}, {100, 100}, Resize::Letterbox).picture, (Rect{0, 24, 100, 51}));
    EXPECT_EQ(place({4000, 1}, {64, 64}, Resize::Letterbox).picture, (Rect{0, 31, 64, 1}));
    EXPECT_EQ(place({1920, 1080}, {224, 224}, Resize::Crop).source, (Rect{420, 0, 1080, 1080}));
    EXPECT_EQ(place({1920, 1080}, {224, 224}, Resize::Stretch).source, (Rect{0, 0, 1920, 1080}));
}

TEST(Preprocessor, FollowsChangesOfSizeAndFormatInOneReusedTensor)
{
    const InputSpec spec{.size = {48, 48}, .resize = Resize::Letterbox, .pad = 114};
    Preprocessor preprocessor(spec);
    const auto tensor = std::make_shared<TensorMemory>(spec.bytes());
    Dice dice(1);
    for (const auto &[name, size] :
         std::vector<std::pair<const char *, Size>>{{"NV12", {64, 64}},
                                                    {"NV12", {128, 40}},
                                                    {"NV12", {128, 40}},
                                                    {"YUY2", {128, 40}},
                                                    {"RGB", {128, 40}},
                                                    {"I420", {31, 77}},
                                                    {"GRAY8", {31, 77}},
                                                    {"NV12", {128, 40}}}) {
        TestImage image(formatNamed(name), size);
        image.fill([&](size_t) { return dice.between(0, 255); });
        const InputMapping mapping = preprocessor.run(image, Rect::of(size), *tensor);
        EXPECT_LE(worstError(image, spec, mapping, tensor), 0.9) << name << " " << size.width;
    }
}

TEST(Preprocessor, KeepsAnotherStreamsPaddingOnlyIfItIsTheSame)
{
    const InputSpec first{.size = {48, 48}, .resize = Resize::Letterbox, .pad = 114};
    std::vector<InputSpec> others(6, first);
    others[0].pad = 0;
    others[1].mean[2] = 100;
    others[2].scale[1] = 0.5F;
    others[3].layout = Layout::Nhwc;
    others[4].align = Align::TopLeft;
    others[5].type = DataType::UInt8;
    TestImage image(formatNamed("RGB"), {128, 40});
    image.fill([](size_t) { return 7; });
    const auto tensor = std::make_shared<TensorMemory>(first.bytes());
    const auto run = [&](const InputSpec &spec) {
        return Preprocessor(spec).run(image, Rect::of({128, 40}), *tensor);
    };

    for (const InputSpec &other : others) {
        run(first);
        EXPECT_LE(worstError(image, other, run(other), tensor), 0.9);
    }
    run(first);
    tensor->data()[0] = 42;
    run(first);
    EXPECT_EQ(tensor->data()[0], 42) << "the same padding was written again";
}

} // namespace
} // namespace nnpipe::test
