#include "schedule/latency_estimator.h"

#include <gtest/gtest.h>

namespace nnpipe {
namespace {

/* The declared latency in ms, after this many more frames with this delay. */
uint64_t latencyAfter(LatencyEstimator &estimator, int frames, int milliseconds)
{
    for (int i = 0; i < frames; i++)
        estimator.recordDelay(std::chrono::milliseconds(milliseconds));
    return estimator.latency() / std::chrono::milliseconds(1);
}

TEST(LatencyEstimator, AStallDoesNotCountAndASlowSpellIsForgotten)
{
    LatencyEstimator estimator;
    EXPECT_EQ(latencyAfter(estimator, 1, 8), 12U);
    EXPECT_EQ(latencyAfter(estimator, 20, 8), 12U);
    EXPECT_EQ(latencyAfter(estimator, 3, 3000), 12U);
    EXPECT_EQ(latencyAfter(estimator, 20, 8), 12U);
    EXPECT_EQ(latencyAfter(estimator, 4, 400), 502U);
    EXPECT_EQ(latencyAfter(estimator, 40, 200), 502U);
    EXPECT_EQ(latencyAfter(estimator, 120, 8), 12U);
}

TEST(LatencyEstimator, ALiveLatencyStartsAtItsCeilingAndFallsByLessThanAFrameAtATime)
{
    LatencyEstimator estimator;
    estimator.setCeiling(std::chrono::milliseconds(100));
    uint64_t before = latencyAfter(estimator, 15, 24);
    EXPECT_EQ(before, 100U);
    for (int frame = 0; frame < 60; frame++) {
        const uint64_t now = latencyAfter(estimator, 1, 24);
        EXPECT_LE(before - now, 13U);
        before = now;
    }
    EXPECT_EQ(before, 32U);

    EXPECT_FALSE(estimator.expectDelay(std::chrono::milliseconds(30)));
    EXPECT_TRUE(estimator.expectDelay(std::chrono::milliseconds(95)));
    EXPECT_EQ(latencyAfter(estimator, 0, 0), 100U);
    EXPECT_FALSE(estimator.expectDelay(std::chrono::milliseconds(500)));
}

} // namespace
} // namespace nnpipe
