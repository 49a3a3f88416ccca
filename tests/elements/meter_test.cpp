#include "meter.h"

#include <gtest/gtest.h>

namespace nnpipe {
namespace {

/* The declared latency in ms, after this many more frames with this delay. */
uint64_t latencyAfter(Meter &meter, int frames, int milliseconds)
{
    for (int i = 0; i < frames; i++)
        meter.record({}, std::chrono::milliseconds(milliseconds));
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
    EXPECT_EQ(latencyAfter(meter, 16, 8), 12U);
}

} // namespace
} // namespace nnpipe
