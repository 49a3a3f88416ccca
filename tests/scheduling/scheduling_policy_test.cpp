#include "schedule/scheduling_policy.h"

#include <gmock/gmock.h>

namespace nnpipe {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

/* The test plays the model and the clock. There are three streams, called a, b and c. */
class Policy : public testing::Test
{
protected:
    explicit Policy(size_t runsAtOnce = 1) : concurrency(runsAtOnce) {}

    using Stream = std::shared_ptr<SchedulingPolicy::StreamState>;
    using Batch = std::vector<SchedulingPolicy::BatchItem>;
    using Submitted = std::shared_ptr<Submission>;
    enum class Outcome { Works, Crashes, Unavailable, Refuses };

    Stream addStream()
    {
        return policy.addStream(
            {.changed = [this] { changes++; },
             .lost = [this](const std::string &text) { reports.push_back(text); }});
    }

    Submitted submit(const Stream &stream, size_t crops = 1,
                     std::optional<Clock::duration> timeout = {}, int side = 8)
    {
        auto submission = std::make_shared<Submission>();
        submission->request.shape.size = {side, side};
        submission->request.crops.resize(crops);
        submission->outageTimeout = timeout;
        policy.submit(*stream, submission);
        return submission;
    }

    /* Ends the batch after this long, and gives the names of its crops' streams. */
    std::string finish(Batch batch, Clock::duration took = 10ms, Outcome outcome = Outcome::Works)
    {
        std::string names;
        for (SchedulingPolicy::BatchItem &item : batch) {
            names += item.stream == a ? 'a' : item.stream == b ? 'b' : 'c';
            item.outage = outcome == Outcome::Unavailable;
            item.lost = item.suspect = item.outage || outcome == Outcome::Crashes;
            item.report = item.reason = item.lost ? "It is gone." : "";
            if (outcome == Outcome::Refuses)
                item.failure = std::make_exception_ptr(Error(ErrorKind::Model, "Refused."));
        }
        batch.front().beginsRun = outcome == Outcome::Works;
        now += took;
        policy.completeBatch(batch, took / std::ssize(batch));
        return names;
    }

    std::string run(Outcome outcome = Outcome::Works, Clock::duration took = 10ms)
    {
        return policy.hasReadySubmissions() ? finish(policy.formBatch(), took, outcome) : "nothing";
    }

    std::vector<std::string> runAll()
    {
        std::vector<std::string> batches;
        while (policy.hasReadySubmissions())
            batches.push_back(run());
        return batches;
    }

    /* Gives the stream a run time, and puts it behind the others. */
    void measure(const Stream &stream, Clock::duration took)
    {
        submit(stream);
        run(Outcome::Works, took);
    }

    /* For a camera of 25 frames a second, with the default max-latency and a slow warm-up. */
    AdmissionDecision admit(const Stream &stream, size_t crops = 1)
    {
        return policy.admit(*stream, crops, 900ms, {.period = 40ms, .longestWait = 100ms});
    }

    static std::string failureOf(const Submitted &submission)
    {
        try {
            if (submission->failure)
                std::rethrow_exception(submission->failure);
        } catch (const Error &error) {
            return error.what();
        }
        return "";
    }

    static bool isDone(const Submitted &submission)
    {
        return submission->state == Submission::State::Ended &&
               submission->request.state == InferenceRequest::State::Done;
    }

    Clock::time_point now = Clock::time_point(1h);
    const size_t concurrency;
    size_t batchLimit = 1;
    int changes = 0;
    std::vector<std::string> reports;
    SchedulingPolicy policy{"net.onnx", [this](const InputShape &) { return batchLimit; },
                            [this] { return now; }, concurrency};
    const Stream a = addStream();
    const Stream b = addStream();
    const Stream c = addStream();
};

TEST_F(Policy, StreamsTakeTurnsHoweverManyFramesOrCropsTheyHave)
{
    for (int frame = 0; frame < 3; frame++)
        submit(a);
    submit(b, 4);
    submit(c);
    EXPECT_EQ(policy.counters().queued, 5U);
    EXPECT_THAT(runAll(), ElementsAre("a", "b", "c", "a", "b", "a", "b", "b"));
}

TEST_F(Policy, TheStreamThatRanLongestAgoGoesFirst)
{
    measure(b, 10ms);
    measure(a, 10ms);
    for (const Stream &stream : {a, b, c})
        submit(stream);
    EXPECT_THAT(runAll(), ElementsAre("c", "b", "a"));
}

TEST_F(Policy, AJobEndsWithItsLastCrop)
{
    const Submitted submission = submit(a, 2);
    run();
    EXPECT_EQ(submission->state, Submission::State::Running);
    EXPECT_EQ(changes, 1);
    run();
    EXPECT_TRUE(isDone(submission));
    EXPECT_EQ(submission->work, 20ms);
    EXPECT_EQ(submission->ended, now);
    EXPECT_EQ(changes, 2);
}

TEST_F(Policy, ABatchTakesCropsInTurnButOneFrameOfEachStream)
{
    batchLimit = 4;
    submit(a, 5);
    submit(b);
    submit(b);
    submit(b);
    EXPECT_THAT(runAll(), ElementsAre("abaa", "baa", "b"));
    EXPECT_EQ(policy.counters().runs, 3U);
    EXPECT_EQ(policy.counters().pictures, 8U);
}

TEST_F(Policy, ABatchHasOneShape)
{
    batchLimit = 4;
    submit(a);
    submit(b, 1, {}, 16);
    submit(c);
    EXPECT_THAT(runAll(), ElementsAre("ac", "b"));
}

TEST_F(Policy, AStreamThatWasInACrashRunsAloneUntilItWorks)
{
    batchLimit = 4;
    submit(a);
    run(Outcome::Crashes);
    submit(a, 3);
    submit(b);
    submit(c);
    EXPECT_THAT(runAll(), ElementsAre("bc", "a", "aa"));
}

TEST_F(Policy, TheFirstFrameWaitsHoweverSlowTheWarmUpWas)
{
    EXPECT_EQ(admit(a).admission, Admission::Waits);
    EXPECT_EQ(admit(a).admission, Admission::Skipped);
}

TEST_F(Policy, AFrameWaitsIfItsCropsFitTheBudgetAndIsLateOtherwise)
{
    measure(a, 25ms);
    EXPECT_EQ(admit(a, 3).admission, Admission::Waits);
    policy.clear(*a);
    EXPECT_EQ(admit(a, 4).admission, Admission::Late);
}

TEST_F(Policy, AReservationCountsAsQueuedUntilItsFrameIsSubmitted)
{
    measure(a, 30ms);
    measure(b, 30ms);
    EXPECT_EQ(admit(a, 2).admission, Admission::Waits);
    EXPECT_EQ(policy.backlog(*a), 60ms);
    EXPECT_EQ(policy.backlog(*b), 30ms);
    EXPECT_EQ(admit(a, 2).admission, Admission::Skipped);

    submit(a, 2);
    EXPECT_EQ(policy.backlog(*a), 60ms);
    runAll();
    EXPECT_EQ(policy.backlog(*a), 0ms);
}

TEST_F(Policy, AReservationExpiresIfItsFrameNeverComes)
{
    measure(a, 60ms);
    measure(b, 60ms);
    admit(a);
    now += 499ms;
    EXPECT_EQ(policy.backlog(*b), 60ms);
    now += 2ms;
    EXPECT_EQ(policy.backlog(*b), 0ms);
    EXPECT_EQ(admit(a).admission, Admission::Waits);
}

TEST_F(Policy, ARefusedStreamKeepsItsPlaceUntilItsNextFrameIsOverdue)
{
    measure(a, 60ms);
    measure(b, 60ms);
    submit(b);
    const Batch running = policy.formBatch();
    EXPECT_EQ(admit(a).admission, Admission::Skipped);
    finish(running, 30ms);

    /* The model is idle, but b leaves it to the next frame of a. */
    EXPECT_EQ(policy.backlog(*b), 60ms);
    EXPECT_EQ(admit(b).admission, Admission::Skipped);
    now += 30ms;
    EXPECT_EQ(policy.backlog(*b), 0ms);
}

TEST_F(Policy, AnOverdueRunIsExpectedToTakeLongerStill)
{
    measure(a, 50ms);
    submit(a);
    const Batch running = policy.formBatch();
    now += 20ms;
    EXPECT_EQ(policy.backlog(*a), 30ms);
    now += 230ms;
    EXPECT_EQ(policy.backlog(*a), 200ms);
    EXPECT_EQ(admit(a).admission, Admission::Skipped);
}

class ThreeCores : public Policy
{
protected:
    ThreeCores() : Policy(3) {}
};

TEST_F(ThreeCores, AFrameWaitsOnlyForTheFirstCoreThatIsFree)
{
    measure(a, 80ms);
    std::vector<Batch> running;
    for (int core = 0; core < 3; core++, now += 10ms) {
        EXPECT_EQ(admit(a).admission, Admission::Waits);
        submit(a);
        running.push_back(policy.formBatch());
    }
    EXPECT_EQ(admit(a).estimate.wait, 50ms);
    EXPECT_EQ(admit(a).admission, Admission::Skipped);
    EXPECT_EQ(policy.backlog(*a), 70ms);
    finish(running[1], 80ms);
    EXPECT_EQ(admit(a).admission, Admission::Waits);
}

TEST_F(ThreeCores, AFramesCropsRunSideBySide)
{
    measure(a, 25ms);
    EXPECT_EQ(admit(a, 7).estimate.cost, 75ms);
}

TEST_F(Policy, AJobIsWithdrawnOnlyIfItHasNotBegunAndIsNotTheOnlyOne)
{
    const Submitted first = submit(a, 2);
    EXPECT_FALSE(policy.withdraw(*a, *first));
    const Submitted second = submit(a);
    const Batch running = policy.formBatch();
    EXPECT_FALSE(policy.withdraw(*a, *first));
    EXPECT_TRUE(policy.withdraw(*a, *second));
    finish(running);
    EXPECT_THAT(runAll(), ElementsAre("a"));
    EXPECT_TRUE(isDone(first));
    EXPECT_EQ(second->state, Submission::State::Waiting);
}

TEST_F(Policy, ALostCropOfAFileIsTriedAgainBeforeLaterFrames)
{
    const Submitted first = submit(a, 2, 30s);
    const Submitted second = submit(a, 1, 30s);
    run();
    run(Outcome::Crashes);
    const Batch again = policy.formBatch();
    EXPECT_EQ(again[0].submission, first);
    EXPECT_EQ(again[0].crop, 1U);
    finish(again);
    EXPECT_TRUE(isDone(first));
    EXPECT_TRUE(first->wasLost);
    EXPECT_EQ(first->work, 20ms);
    EXPECT_EQ(second->state, Submission::State::Waiting);
    EXPECT_THAT(reports, ElementsAre(HasSubstr("the frame is tried again")));
}

TEST_F(Policy, AnUnavailableServerIsTriedAfterAPauseInWhichOthersRun)
{
    submit(a, 1, 30s);
    submit(b);
    run(Outcome::Unavailable);
    EXPECT_THAT(runAll(), ElementsAre("b"));
    EXPECT_TRUE(policy.hasSubmissions());
    now += SchedulingPolicy::kRetryPause - 11ms;
    EXPECT_FALSE(policy.hasReadySubmissions());
    now += 1ms;
    EXPECT_EQ(run(), "a");
}

TEST_F(Policy, RetriesEndAtTheTimeoutWhichEachResultStartsAgain)
{
    const auto loseAfter = [&](Clock::duration pause) {
        now += pause;
        EXPECT_EQ(run(Outcome::Unavailable, 0s), "a");
    };
    const Submitted first = submit(a, 1, 30s);
    const Submitted second = submit(a, 1, 30s);
    loseAfter(0s);
    loseAfter(29s);
    now += 5s;
    run();
    EXPECT_TRUE(isDone(first));

    loseAfter(0s);
    loseAfter(29s);
    EXPECT_EQ(second->state, Submission::State::Running);
    loseAfter(1s);
    EXPECT_EQ(second->state, Submission::State::Ended);
    EXPECT_EQ(failureOf(second), "net.onnx: giving up on the server, since outage-timeout is 30 s. "
                                 "The last failure: It is gone.");
}

TEST_F(Policy, AJobThatWasRunningAtAFlushIsNotTriedAgain)
{
    submit(a, 1, 30s);
    submit(a, 1, 30s);
    const Batch running = policy.formBatch();
    policy.clear(*a);
    finish(running, 10ms, Outcome::Crashes);
    EXPECT_FALSE(policy.hasSubmissions());
}

TEST_F(Policy, AFrameThatCrashesASharedWorkerThreeTimesEndsItsStream)
{
    const Submitted submission = submit(a, 1, 30s);
    run(Outcome::Crashes);
    run(Outcome::Crashes);
    EXPECT_EQ(failureOf(submission), "");
    run(Outcome::Crashes);
    EXPECT_THAT(failureOf(submission), HasSubstr("has failed 3 times on one of its frames"));

    policy.removeStream(a);
    policy.removeStream(b);
    const Submitted alone = submit(c, 1, 30s);
    for (int crash = 0; crash < 5; crash++)
        run(Outcome::Crashes);
    run();
    EXPECT_TRUE(isDone(alone));
}

TEST_F(Policy, ALostFrameOfACameraFailsAndDropsItsOtherCrops)
{
    const Submitted submission = submit(a, 3);
    run(Outcome::Crashes);
    EXPECT_EQ(submission->state, Submission::State::Ended);
    EXPECT_EQ(submission->request.state, InferenceRequest::State::Failed);
    EXPECT_EQ(failureOf(submission), "");
    EXPECT_FALSE(policy.hasSubmissions());
    EXPECT_THAT(reports, ElementsAre(HasSubstr("frames have no result until then")));
}

class Charging : public Policy
{
protected:
    /* The failure of a's next frame, which comes after a good frame of b if `othersWork`. */
    std::string lose(Outcome outcome, bool othersWork)
    {
        if (othersWork)
            measure(b, 10ms);
        const Submitted submission = submit(a);
        run(outcome);
        return failureOf(submission);
    }
};

TEST_F(Charging, ThreeCrashesInARowEndAStreamWhileOthersWork)
{
    EXPECT_EQ(lose(Outcome::Crashes, true), "");
    EXPECT_EQ(lose(Outcome::Crashes, true), "");
    measure(a, 10ms);
    EXPECT_EQ(lose(Outcome::Crashes, true), "");
    EXPECT_EQ(lose(Outcome::Crashes, true), "");
    EXPECT_THAT(lose(Outcome::Crashes, true), HasSubstr("failed on 3 of its frames in a row"));
}

TEST_F(Charging, AWorkerThatIsBrokenForAllOrAnOutageIsNoStreamsFault)
{
    for (int frame = 0; frame < 5; frame++)
        EXPECT_EQ(lose(Outcome::Crashes, false), "");
    for (int frame = 0; frame < 5; frame++)
        EXPECT_EQ(lose(Outcome::Unavailable, true), "");
}

TEST_F(Policy, ARefusedFrameFailsOnlyItsOwnStream)
{
    const Submitted refused = submit(a, 2);
    const Submitted other = submit(b);
    run(Outcome::Refuses);
    EXPECT_EQ(failureOf(refused), "Refused.");
    EXPECT_TRUE(policy.hasFailed());
    EXPECT_THAT(runAll(), ElementsAre("b"));
    EXPECT_TRUE(isDone(other));
    EXPECT_FALSE(policy.hasFailed());
}

TEST_F(Policy, ARemovedStreamsRunEndsWithoutCallingItsListener)
{
    submit(a);
    submit(a);
    const Batch running = policy.formBatch();
    policy.removeStream(a);
    changes = 0;
    finish(running, 10ms, Outcome::Crashes);
    EXPECT_EQ(changes, 0);
    EXPECT_TRUE(reports.empty());
    EXPECT_FALSE(policy.hasSubmissions());
}

TEST_F(Policy, AFileThatKeepsWaitingWantsAnotherInstanceAndACameraOnlyAfterSeconds)
{
    const InstanceLimits limits = {.forFiles = 3, .forCameras = 2};
    const auto runBehind = [&](int runs, std::optional<Clock::duration> timeout,
                               Clock::duration took) {
        for (int i = 0; i < runs; i++) {
            submit(a, 1, timeout);
            run(Outcome::Works, took);
        }
    };
    submit(a, 1, 30s);
    runBehind(200, 30s, 1ms);
    EXPECT_FALSE(policy.wantsInstance(limits)) << "such a model is not the bottleneck";
    runBehind(3, 30s, 20ms);
    EXPECT_TRUE(policy.wantsInstance(limits));
    run();
    EXPECT_FALSE(policy.wantsInstance(limits)) << "it has caught up";

    submit(a);
    runBehind(50, {}, 20ms);
    EXPECT_FALSE(policy.wantsInstance(limits));
    runBehind(50, {}, 20ms);
    EXPECT_TRUE(policy.wantsInstance(limits));
    policy.noteNewInstance();
    runBehind(200, {}, 20ms);
    EXPECT_FALSE(policy.wantsInstance(limits));
}

TEST(InstanceLimits, FollowTheCoresAndTheMemory)
{
    const auto limitsOf = [](size_t cores, size_t threads) {
        const InstanceLimits limits = InstanceLimits::of(cores, threads);
        return std::vector{limits.forFiles, limits.forCameras};
    };
    EXPECT_THAT(limitsOf(1, 1), ElementsAre(1, 1));
    EXPECT_THAT(limitsOf(2, 1), ElementsAre(2, 1));
    EXPECT_THAT(limitsOf(4, 3), ElementsAre(2, 1));
    EXPECT_THAT(limitsOf(16, 4), ElementsAre(4, 3));
    EXPECT_TRUE(InstanceLimits::hasRoom(100, {.total = 1000, .available = 450}));
    EXPECT_FALSE(InstanceLimits::hasRoom(100, {.total = 1000, .available = 449}));
}

} // namespace
} // namespace nnpipe
