#include <gmock/gmock.h>

#include "privacy/veil.h"

namespace nnpipe::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr Size kScene = {1000, 1000};

/* It is 100 pixels square, so the usual margin is 15. */
Detection standingAt(float x, float y, uint64_t track = 1, const char *label = "person")
{
    Detection detection = {{"net", 0, label}, 0.9F, {x - 50, y - 100, x + 50, y}};
    detection.trackId = track;
    detection.identity = track ? track : 1;
    return detection;
}

TEST(Veil, CoversNestedDetectionsAndLingersOverAMiss)
{
    Detection person = standingAt(500, 500);
    person.inner = std::make_shared<const Findings>(std::vector{standingAt(200, 200, 0, "face")});
    const ClassFilter faces = {{"face"}};
    const Results empty(kScene, {std::vector<Detection>()});
    Veil veil;
    for (const auto time : {0ms, 100ms})
        EXPECT_THAT(veil.cover(Results(kScene, {std::vector{person}}), faces, time, true),
                    ElementsAre(Box{140, 90, 260, 210}));
    EXPECT_EQ(veil.cover(empty, faces, 600ms, true).size(), 1U);
    EXPECT_THAT(veil.cover(empty, faces, 601ms, true), IsEmpty());
}

TEST(Veil, GrowsWithTheAgeOfACarriedResult)
{
    Detection person = standingAt(500, 500);
    Results results(kScene, {std::vector{person}});
    results.age = 400ms;
    const Box still = {440, 390, 560, 510};
    EXPECT_THAT(Veil().cover(results, {{"all"}}, 1s, true), ElementsAre(still));
    person.seenIn = person.box;
    results.detections = {person};
    EXPECT_THAT(Veil().cover(results, {{"all"}}, 1s, true), ElementsAre(Box{340, 290, 660, 610}));
}

TEST(Veil, CoversAllOfAFrameThatAModelHasNoResultFor)
{
    Results results(kScene, {std::vector<Detection>()});
    results.partial = true;
    EXPECT_THAT(Veil().cover(results, {{"face"}}, 0ms, true), ElementsAre(Box::of(kScene)));
}

} // namespace
} // namespace nnpipe::test
