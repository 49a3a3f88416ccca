/* When the app stamps, admits and retries. */

#include <deque>

#include <gtest/gtest.h>

#include "app/runtime/back_off.h"
#include "app/runtime/delay_limit.h"
#include "app/runtime/timeline.h"

namespace nnpipe::test {

namespace {

using namespace std::chrono_literals;
using app::Timeline;
using Time = Timeline::Time;

TEST(Timeline, AFileKeepsItsTimesAndALoopGoesOnFromThem)
{
    Timeline timeline(Timeline::Kind::Finite);
    EXPECT_EQ(timeline.place(1s, 40ms, 1h), 1s);
    EXPECT_EQ(timeline.place(1s, 40ms, 1h), 1001ms);
    timeline.restart();
    EXPECT_EQ(timeline.place(0s, 40ms, 1h), 1041ms);
}

TEST(Timeline, AnEndlessInputStartsNowAndNeverLagsFarBehindTheClock)
{
    Timeline timeline(Timeline::Kind::Endless);
    EXPECT_EQ(timeline.place(0s, 40ms, 100s), 100s);
    EXPECT_EQ(timeline.place(40ms, 40ms, 101s), 100040ms);
    EXPECT_EQ(timeline.place(80ms, 40ms, 200s), 198s);
    EXPECT_EQ(timeline.place(120ms, 40ms, 200s), 198040ms);
}

TEST(Timeline, ALiveFrameThatComesLateKeepsTheTimeOfItsCapture)
{
    Timeline timeline(Timeline::Kind::Live);
    EXPECT_EQ(timeline.place(10s, 40ms, 10100ms), 10s);
    EXPECT_EQ(timeline.place(10040ms, 40ms, 28s), 10040ms);
}

TEST(Timeline, ALiveStreamWithTimesOfItsOwnIsPutOnTheClock)
{
    Timeline timeline(Timeline::Kind::Live);
    EXPECT_EQ(timeline.place(5h, 40ms, 10500ms), 10500ms);
    /* The first frame turns out to have been half a second late. */
    Time time = {};
    for (int i = 1; i <= 100; i++)
        time = timeline.place(5h + i * 40ms, 40ms, 10s + i * 40ms);
    EXPECT_EQ(time, 14s);
    EXPECT_EQ(timeline.place(0s, 40ms, 15s), 15s);
    EXPECT_EQ(timeline.place(9h, 40ms, 16s), 16s);
}

/* A camera at 25 frames a second before a model that takes every frame that it is given. */
TEST(DelayLimit, ResultsStayWithinFiveSecondsAndTheModelStaysBusy)
{
    for (const Time service : {10ms, 100ms, 400ms, 1000ms, 2500ms, 4000ms}) {
        app::DelayLimit limit;
        std::deque<Time> waiting;
        std::deque<Time> inside;
        Time busy = {};
        int64_t results = 0;
        for (Time now = {}; now < 120s; now += 10ms) {
            if (now % 40ms == Time())
                waiting.push_back(now);
            for (; !waiting.empty() && inside.size() < 4 && limit.hasRoom(now);
                 waiting.pop_front()) {
                if (limit.isStale(waiting.front(), now) && waiting.size() > 1)
                    continue;
                limit.enter(waiting.front(), now);
                inside.push_back(waiting.front());
            }
            busy += inside.empty() ? 0ms : 10ms;
            if (busy < service)
                continue;
            ASSERT_LT(now - inside.front(), 5s) << service / 1ms;
            limit.leave(inside.front(), now + 10ms);
            inside.pop_front();
            busy = {};
            results++;
        }
        EXPECT_GE(results, 120s / std::max<Time>(service, 40ms) - 1) << service / 1ms;
    }
}

TEST(DelayLimit, AFrameGivesWayBeforeSlowCodeIfItWouldBeLateOrMakeOthersLate)
{
    app::DelayLimit limit;
    limit.enter(10s, 10s);
    EXPECT_FALSE(limit.givesWayAt({9s, 2s}, 10s, 11s));
    EXPECT_TRUE(limit.givesWayAt({10s, 3s}, 10s, 13s));
    /* Dropping does not help where the model has made it late. */
    EXPECT_FALSE(limit.givesWayAt({5s, 1s}, 10s, 15s));
    EXPECT_FALSE(limit.givesWayAt({15s, 10ms}, 10s, 15s));

    limit.enter(10100ms, 10100ms);
    EXPECT_TRUE(limit.givesWayAt({9s, 2s}, 10s, 11s));
    EXPECT_FALSE(limit.givesWayAt({9s, 1s}, 10s, 11s));
    EXPECT_FALSE(limit.givesWayAt({9s, 2s}, 10100ms, 11s));
}

TEST(DelayLimit, AFrameThatNeverLeavesDoesNotCloseTheInferenceForGood)
{
    app::DelayLimit limit;
    limit.enter(0s, 0s);
    EXPECT_FALSE(limit.hasRoom(1s));
    EXPECT_TRUE(limit.hasRoom(6s));
}

TEST(BackOff, PausesGrowToALimitAndShrinkAfterAGoodWhile)
{
    app::BackOff backOff;
    app::BackOff::Clock::time_point now(1h);
    const auto pause = [&] {
        const auto failed = now;
        for (; !backOff.isDue(now); now += 10ms)
            backOff.noteFailure(now);
        backOff.noteAttempt();
        return now - failed;
    };
    for (const Time expected : {1000ms, 1500ms, 2250ms, 3380ms, 5000ms, 5000ms})
        EXPECT_EQ(pause(), expected);
    EXPECT_TRUE(backOff.isFailing());
    EXPECT_TRUE(backOff.noteSuccess(now));
    EXPECT_EQ(pause(), 5s);
    backOff.noteSuccess(now);
    now += 1min;
    EXPECT_EQ(pause(), 1s);
}

} // namespace

} // namespace nnpipe::test
