#include "meter.h"

#include <gtest/gtest.h>

namespace nnpipe {
namespace {

/* The declared latency in ms, after this many more frames with this delay. */
uint64_t latencyAfter(Meter &meter, int frames, int milliseconds)
{
    for (int i = 0; i < frames; i++)
        meter.recordDelay(std::chrono::milliseconds(milliseconds));
    return meter.latency() / GST_MSECOND;
}

TEST(Meter, AStallDoesNotCountAndASlowSpellIsForgotten)
{
    Meter meter;
    EXPECT_EQ(latencyAfter(meter, 1, 8), 12U);
    EXPECT_EQ(latencyAfter(meter, 20, 8), 12U);
    EXPECT_EQ(latencyAfter(meter, 3, 3000), 12U);
    EXPECT_EQ(latencyAfter(meter, 20, 8), 12U);
    EXPECT_EQ(latencyAfter(meter, 4, 400), 502U);
    EXPECT_EQ(latencyAfter(meter, 40, 200), 502U);
    EXPECT_EQ(latencyAfter(meter, 120, 8), 12U);
}

TEST(Meter, ALiveLatencyStartsAtItsCeilingAndFallsByLessThanAFrameAtATime)
{
    Meter meter;
    meter.setCeiling(std::chrono::milliseconds(100));
    uint64_t before = latencyAfter(meter, 15, 24);
    EXPECT_EQ(before, 100U);
    for (int frame = 0; frame < 60; frame++) {
        const uint64_t now = latencyAfter(meter, 1, 24);
        EXPECT_LE(before - now, 13U);
        before = now;
    }
    EXPECT_EQ(before, 32U);

    EXPECT_FALSE(meter.expectDelay(std::chrono::milliseconds(30)));
    EXPECT_TRUE(meter.expectDelay(std::chrono::milliseconds(95)));
    EXPECT_EQ(latencyAfter(meter, 0, 0), 100U);
    EXPECT_FALSE(meter.expectDelay(std::chrono::milliseconds(500)));
}

} // namespace
} // namespace nnpipe
