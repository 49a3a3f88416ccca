#include <random>

#include <gmock/gmock.h>

#include "base/error.h"
#include "privacy/blur_check.h"
#include "privacy/box_memory.h"
#include "privacy/reference_frame.h"
#include "support/scratch.h"

namespace nnpipe::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using Effect = BoxMemory::Effect;

constexpr Box kHere = {100, 100, 200, 300};
constexpr Box kThere = {500, 100, 600, 300};

TEST(BoxMemory, HoldsABoxForHalfASecondAfterAMiss)
{
    BoxMemory memory;
    for (const auto time : {0ms, 100ms})
        EXPECT_THAT(memory.update({{kHere}}, {time}), ElementsAre(kHere));
    EXPECT_THAT(memory.update({}, {600ms}), ElementsAre(kHere));
    EXPECT_THAT(memory.update({}, {601ms}), IsEmpty());
}

TEST(BoxMemory, HoldsItOverOneMissOfASlowModelUnlessItsObjectIsElsewhere)
{
    BoxMemory memory;
    memory.update({{kHere, Effect::Cover, 7}}, {0s, true});
    EXPECT_THAT(memory.update({}, {1s, true}), ElementsAre(kHere));
    EXPECT_THAT(memory.update({}, {1900ms, true, false}), ElementsAre(kHere));
    EXPECT_THAT(memory.update({}, {2s, true}), IsEmpty());

    memory.update({{kHere, Effect::Cover, 7}}, {3s, true});
    EXPECT_THAT(memory.update({{kThere, Effect::Cover, 7}}, {4s, true}), ElementsAre(kThere));
}

TEST(BoxMemory, AWeakDetectionOnlyContinuesABoxUnlessFramesAreSkipped)
{
    BoxMemory memory;
    memory.update({{kHere}}, {0s});
    const std::vector<BoxMemory::Entry> weak = {{kHere, Effect::Weak}, {kThere, Effect::Weak}};
    for (auto time = 1s; time <= 10s; time++)
        EXPECT_THAT(memory.update(weak, {time}), ElementsAre(kHere));
    EXPECT_THAT(memory.update(weak, {11s}), IsEmpty());
    EXPECT_THAT(memory.update(weak, {12s, true}), ElementsAre(kHere, kThere));
}

TEST(BoxMemory, AReleasedBoxIsNotHeld)
{
    BoxMemory memory;
    memory.update({{kHere}}, {0ms});
    EXPECT_THAT(memory.update({{kHere, Effect::Release}}, {40ms}), IsEmpty());
}

TEST(BoxMemory, ARegionThatHeldSomethingIsCoveredOnlyWhileItIsMissedOrWeak)
{
    BoxMemory memory;
    const std::vector<BoxMemory::Entry> found = {{kHere, Effect::CoverIfMissed, 7}};
    EXPECT_THAT(memory.update(found, {0ms}), IsEmpty());
    EXPECT_THAT(memory.update({}, {40ms}), ElementsAre(kHere));
    EXPECT_THAT(memory.update(found, {80ms}), IsEmpty());
    EXPECT_THAT(memory.update({{kHere, Effect::Weak}}, {2s}), ElementsAre(kHere));
    EXPECT_THAT(memory.update(found, {3s}), IsEmpty());
    EXPECT_THAT(memory.update({{kThere, Effect::CoverIfMissed, 7}}, {3040ms}), IsEmpty());
    EXPECT_THAT(memory.update({}, {3600ms}), IsEmpty());
}

TEST(ReferenceFrame, NoiseIsNoChangeAndEveryPixelIsTheReferencesOrInABox)
{
    /* Odd sides, as NV12. */
    constexpr Size kSize = {641, 363};
    constexpr int kStride = 644;
    std::mt19937 random(1);
    const auto noisy = [&] {
        std::normal_distribution<float> noise(100, 5);
        std::vector<uint8_t> bytes(size_t{kStride} * (364 + 182));
        std::ranges::generate(bytes, [&] { return static_cast<uint8_t>(noise(random)); });
        return bytes;
    };
    const auto imageOf = [&](std::vector<uint8_t> &bytes) {
        uint8_t *chroma = &bytes[size_t{kStride} * 364];
        return Image{kSize,
                     ColorModel::Yuv,
                     {},
                     {{{bytes.data(), kStride},
                       {chroma, kStride, 2, 1, 1},
                       {chroma + 1, kStride, 2, 1, 1}}}};
    };
    std::vector<uint8_t> before = noisy();
    std::vector<uint8_t> after = noisy();
    const Image then = imageOf(before);
    const Image now = imageOf(after);
    /* It differs in one colour component alone. */
    for (int y = 50; y < 60; y++) {
        for (int x = 100; x < 110; x++)
            *now.components[2].at(x, y) = 140;
    }

    MemoryPool pool;
    const Rect all = Rect::of(kSize);
    const std::vector<Box> changed =
        ReferenceFrame(then, all, pool).restoreUnchanged(now, all, all);
    ASSERT_THAT(changed, ElementsAre(Box{192, 88, 232, 128}));
    for (int i = 0; i < 3; i++) {
        const Rect samples = now.components[i].samplesOf(all);
        const Rect hole = now.components[i].samplesOf({192, 88, 40, 40});
        for (int y = 0; y < samples.height; y++) {
            for (int x = 0; x < samples.width; x++)
                ASSERT_TRUE(*now.components[i].at(x, y) == *then.components[i].at(x, y) ||
                            !hole.intersected({x, y, 1, 1}).empty());
        }
    }
}

std::string refusalOf(std::vector<std::string> names, const std::vector<Detector> &detectors)
{
    try {
        validateBlur({{std::move(names)}, "blur"}, detectors);
        return "";
    } catch (const Error &error) {
        return error.what();
    }
}

TEST(BlurCheck, RefusesAClassThatNoDetectorCanGive)
{
    const Detector pets = {{{"background", "cat", "dog"}, true, 0}};
    EXPECT_EQ(refusalOf({"Dog", "1", "all"}, {pets}), "");
    EXPECT_EQ(refusalOf({"3"}, {pets, {}}), "");
    EXPECT_THAT(refusalOf({"cat", "3"}, {pets}), Mentions("from 0 to 2"));
    EXPECT_THAT(refusalOf({"0"}, {pets}), Mentions("background"));
    EXPECT_THAT(refusalOf({"background"}, {pets}), Mentions("selects nothing"));
    EXPECT_THAT(refusalOf({"all"}, {}), Mentions("Add a detector"));

    const Detector tags = {{{"tag"}, true}, ClassFilter{{"dgo"}}};
    EXPECT_EQ(refusalOf({"cat"}, {pets, tags}), "");
    EXPECT_THAT(refusalOf({"tag"}, {pets, tags}), Mentions("'regions'", "Did you mean 'dog'?"));
}

} // namespace
} // namespace nnpipe::test
