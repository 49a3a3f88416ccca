#include "gst/common/timing_stats.h"

#include <gtest/gtest.h>

namespace nnpipe {
namespace {

/* The declared latency in ms, after this many more frames with this delay. */
uint64_t latencyAfter(TimingStats &timing, int frames, int milliseconds)
{
    for (int i = 0; i < frames; i++)
        timing.recordDelay(std::chrono::milliseconds(milliseconds));
    return timing.latency() / GST_MSECOND;
}

TEST(TimingStats, AStallDoesNotCountAndASlowSpellIsForgotten)
{
    TimingStats timing;
    EXPECT_EQ(latencyAfter(timing, 1, 8), 12U);
    EXPECT_EQ(latencyAfter(timing, 20, 8), 12U);
    EXPECT_EQ(latencyAfter(timing, 3, 3000), 12U);
    EXPECT_EQ(latencyAfter(timing, 20, 8), 12U);
    EXPECT_EQ(latencyAfter(timing, 4, 400), 502U);
    EXPECT_EQ(latencyAfter(timing, 40, 200), 502U);
    EXPECT_EQ(latencyAfter(timing, 120, 8), 12U);
}

TEST(TimingStats, ALiveLatencyStartsAtItsCeilingAndFallsByLessThanAFrameAtATime)
{
    TimingStats timing;
    timing.setCeiling(std::chrono::milliseconds(100));
    uint64_t before = latencyAfter(timing, 15, 24);
    EXPECT_EQ(before, 100U);
    for (int frame = 0; frame < 60; frame++) {
        const uint64_t now = latencyAfter(timing, 1, 24);
        EXPECT_LE(before - now, 13U);
        before = now;
    }
    EXPECT_EQ(before, 32U);

    EXPECT_FALSE(timing.expectDelay(std::chrono::milliseconds(30)));
    EXPECT_TRUE(timing.expectDelay(std::chrono::milliseconds(95)));
    EXPECT_EQ(latencyAfter(timing, 0, 0), 100U);
    EXPECT_FALSE(timing.expectDelay(std::chrono::milliseconds(500)));
}

} // namespace
} // namespace nnpipe
