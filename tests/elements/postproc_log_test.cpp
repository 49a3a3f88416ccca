/* What the debug category nnpostproc tells of events that a test has to bring about. */

#include <mutex>

#include "harness.h"

namespace nnpipe::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Size kSize = {384, 128};
constexpr GstClockTime kPeriod = 40 * GST_MSECOND;

class PostprocLog : public Elements
{
protected:
    void SetUp() override
    {
        gst_debug_remove_log_function(gst_debug_log_default);
        gst_debug_add_log_function(keep, this, nullptr);
        gst_debug_set_threshold_for_name("nnpostproc", GST_LEVEL_DEBUG);
    }

    void TearDown() override
    {
        Elements::TearDown();
        gst_debug_unset_threshold_for_name("nnpostproc");
        gst_debug_remove_log_function(keep);
        gst_debug_add_log_function(gst_debug_log_default, nullptr, nullptr);
    }

    /* Returns the lines that the frame has caused. */
    std::vector<std::string> show(int frame, Rect bright = {20, 20, 60, 60})
    {
        EXPECT_EQ(push(makeFrame("NV12", kSize, bright), frame * kPeriod), GST_FLOW_OK);
        EXPECT_TRUE(pull());
        const std::lock_guard lock(mutex_);
        return std::exchange(lines_, {});
    }

private:
    static void keep(GstDebugCategory *category, GstDebugLevel, const char *, const char *, int,
                     GObject *, GstDebugMessage *message, gpointer data)
    {
        auto &self = *static_cast<PostprocLog *>(data);
        const std::lock_guard lock(self.mutex_);
        if (g_str_equal(gst_debug_category_get_name(category), "nnpostproc"))
            self.lines_.emplace_back(gst_debug_message_get(message));
    }

    std::mutex mutex_;
    std::vector<std::string> lines_;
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
    EXPECT_THAT(show(2), Contains("late result, for the frame of 80 ms ago"));
    EXPECT_THAT(show(3), Contains("the carried result has expired, at an age of 120 ms"));
}

TEST_F(PostprocLog, TellsOfTracksAndOfChangedSettings)
{
    start("track=true");
    setCaps("NV12", kSize);
    EXPECT_THAT(show(0), Contains(HasSubstr("track 1 begins")));
    EXPECT_THAT(show(1), IsEmpty());
    g_object_set(element("post").get(), "threshold", 0.25, nullptr);
    EXPECT_THAT(show(2), Contains(HasSubstr("settings changed: threshold 0.25")));
    EXPECT_THAT(show(1000), Contains("track 1 ends"));
}

} // namespace
} // namespace nnpipe::test
