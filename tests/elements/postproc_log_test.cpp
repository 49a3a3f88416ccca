/* What the debug category nnpostproc tells of events that a test has to bring about. */

#include <fstream>

#include <fcntl.h>
#include <unistd.h>

#include "base/unique_fd.h"
#include "harness.h"

namespace nnpipe::test {
namespace {

using testing::Contains;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Size kSize = {384, 128};
constexpr GstClockTime kPeriod = 40 * GST_MSECOND;

class PostprocLog : public Elements
{
protected:
    /* It is read from standard error, since GStreamer leaks when a log function is added. */
    void SetUp() override
    {
        const std::string file = scratch.write("log.txt", "");
        log_.open(file);
        dup2(UniqueFd(::open(file.c_str(), O_WRONLY | O_CLOEXEC)).get(), STDERR_FILENO);
        gst_debug_set_threshold_for_name("nnpostproc", GST_LEVEL_DEBUG);
    }

    void TearDown() override
    {
        Elements::TearDown();
        gst_debug_unset_threshold_for_name("nnpostproc");
        dup2(standardError_.get(), STDERR_FILENO);
    }

    /* Returns the lines that the frame has caused. */
    std::vector<std::string> show(int frame, Rect bright = {20, 20, 60, 60})
    {
        EXPECT_EQ(push(makeFrame("NV12", kSize, bright), frame * kPeriod), GST_FLOW_OK);
        EXPECT_TRUE(pull());
        std::vector<std::string> lines;
        log_.clear();
        for (std::string line; std::getline(log_, line);)
            lines.push_back(line);
        return lines;
    }

private:
    UniqueFd standardError_{dup(STDERR_FILENO)};
    std::ifstream log_;
};

TEST_F(PostprocLog, TellsOfLateAndExpiredResults)
{
    open("nnpreproc !" + inferWith("finder", "name=infer max-latency=0") +
             "! nnpostproc max-age=100",
         true);
    setCaps("NV12", kSize);
    finder::hold(true);
    show(0);
    finder::waitUntilRunning();
    finder::hold(false);
    waitUntil([&] { return counter("infer", "runs") == 1; });
    finder::hold(true);
    EXPECT_THAT(show(2), Contains(EndsWith("late result, for the frame of 80 ms ago")));
    EXPECT_THAT(show(3), Contains(EndsWith("the carried result has expired, at an age of 120 ms")));
}

TEST_F(PostprocLog, TellsOfTracksAndOfChangedSettings)
{
    start("track=true");
    setCaps("NV12", kSize);
    EXPECT_THAT(show(0), Contains(HasSubstr("track 1 begins")));
    EXPECT_THAT(show(1), IsEmpty());
    g_object_set(element("post").get(), "threshold", 0.25, nullptr);
    EXPECT_THAT(show(2), Contains(HasSubstr("settings changed: threshold 0.25")));
    EXPECT_THAT(show(1000), Contains(EndsWith("track 1 ends")));
}

} // namespace
} // namespace nnpipe::test
