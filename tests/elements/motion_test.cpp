/* The motion gate. */

#include "harness.h"

namespace nnpipe::test {
namespace {

constexpr Size kSize = {384, 128};
constexpr Rect kHere = {40, 20, 60, 60};

class Motion : public Elements, public testing::WithParamInterface<bool>
{
protected:
    void SetUp() override
    {
        open("nnpreproc name=pre motion-gate=true motion-refresh=2000 !" +
                 inferWith("finder", "name=infer max-latency=60000") +
                 "! nnpostproc name=post post-messages=true track=true",
             GetParam());
        setCaps("NV12", kSize);
    }

    Report show(int milliseconds, BufferPtr frame)
    {
        EXPECT_EQ(push(std::move(frame), milliseconds * GST_MSECOND), GST_FLOW_OK);
        pull();
        return nextReport();
    }

    Report show(int milliseconds, const Rect &rect)
    {
        return show(milliseconds, makeFrame("NV12", kSize, rect));
    }
};

INSTANTIATE_TEST_SUITE_P(Live, Motion, testing::Bool());

TEST_P(Motion, AStillPictureKeepsItsResultsWhereTheyWereUntilTheRefresh)
{
    for (int step = 0; step < 5; step++)
        EXPECT_EQ(show(step * 40, kHere.shifted(step * 8, 0)).status, "inferred");
    const Rect stopped = kHere.shifted(32, 0);
    for (const int age : {40, 1500, 1960}) {
        const Report report = show(160 + age, stopped);
        EXPECT_THAT(report, BoxesAround(stopped));
        EXPECT_EQ(std::tuple(report.status, report.age, report.tracks),
                  std::tuple("predicted", age, std::vector<uint64_t>{1}));
    }
    EXPECT_EQ(show(2160, stopped).status, "inferred");
    EXPECT_EQ(counter("pre", "still"), 3);
    EXPECT_EQ(counter("infer", "pictures"), 6);
}

TEST_P(Motion, NoiseIsNoMotionButASlowChangeAddsUp)
{
    const auto brightened = [](int levels, int noise) {
        BufferPtr frame = makeFrame("NV12", kSize, kHere);
        for (int i = 0; i < 8 * kSize.width; i++)
            gst_buffer_memset(frame.get(), i,
                              50 + levels + (i + i / kSize.width) % 2 * 2 * noise - noise, 1);
        return frame;
    };
    EXPECT_EQ(show(0, brightened(0, 0)).status, "inferred");
    EXPECT_EQ(show(40, brightened(0, 30)).status, "predicted");
    EXPECT_EQ(show(80, brightened(8, 0)).status, "predicted");
    EXPECT_EQ(show(120, brightened(16, 0)).status, "inferred");
}

TEST_P(Motion, ASeekInfersAgainAndSettingsApplyToKeptResults)
{
    show(0, kHere);
    flush();
    EXPECT_EQ(show(0, kHere).status, "inferred");
    g_object_set(element("post").get(), "threshold", 0.9, nullptr);
    EXPECT_THAT(show(40, kHere).boxes, testing::IsEmpty());
}

} // namespace
} // namespace nnpipe::test
