#pragma once

#include <mutex>
#include <thread>

#include "app/original/original_recorder.h"
#include "app/plan/plan.h"
#include "app/runtime/context.h"
#include "app/runtime/decode_limiter.h"
#include "app/runtime/frame_fan_out.h"
#include "app/runtime/timeline.h"

namespace nnpipe::app {

class PictureReader;

/*
 * One input, decoded once for all its inference pipelines. Its own thread makes a new pipeline for
 * each loop of a file and each connection, and the frames of all of them are put on one timeline.
 */
class InputPipeline
{
public:
    enum class State { Connecting, Playing, Lost, Ended, Failed };

    InputPipeline(SourcePlan plan, Context &context);

    void start();
    /* Ends the stream at once. The pipeline is taken down in the background. */
    void stop();
    void join();

    /* These are thread-safe. */
    /* One that suits its frames. For a live source, it never waits. */
    std::shared_ptr<FrameSrc> makeFrameSrc(Pipeline &pipeline) const;
    FrameFanOut &fanOut() { return fanOut_; }
    FrameDemand &demand() { return demand_; }
    /* Null unless the camera's own stream is kept. */
    const std::shared_ptr<OriginalRecorder> &original() const { return original_; }
    const SourcePlan &plan() const { return plan_; }
    State state() const { return state_; }
    /* From 0 to 1, if the input has a known end. */
    std::optional<double> progress() const;
    /* Whether it is a job, or a live address that has turned out to be a video and has ended. */
    bool isFinite() const { return !plan_.endless || playedWholeVideo_; }
    uint64_t reconnections() const { return reconnections_; }
    /* Why it has failed, but only once. */
    std::optional<std::string> takeNewFailure();
    /* Why it was last lost, or has failed. */
    std::string trouble() const;

private:
    /* What is kept for one pipeline. Its streaming thread has all but the atomics to itself. */
    struct Attempt {
        std::atomic<uint64_t> frames = 0;
        std::atomic<Clock::time_point> lastSign = Clock::now();
        /* While a frame is with the inference pipelines, silence is not the source's fault. */
        std::atomic<bool> delivering = false;
        /* Since when every frame has come too late, and whether that has lasted too long. */
        std::optional<Clock::time_point> lateSince;
        std::atomic<bool> behind = false;
        const Pipeline *pipeline = nullptr;
        /* Set if the recorder has this pipeline's packets. */
        std::shared_ptr<Connection> connection;
        std::unique_ptr<PacketTap> tap;
        /* When the last frame of a live source came. */
        std::optional<Clock::time_point> lastFrame;
        /* A live address has turned out to be a file. If that is cut short, its pass fails. */
        bool isDownload = false;
        /* Or a finished playlist, of which an attempt that failed may have given the first frames.
         */
        bool isFinishedPlaylist = false;
        uint64_t repeats = 0;
        /*
         * The playlist has ended, but was live earlier in this run or in a previous one. It is not
         * played, and the attempt fails.
         */
        std::atomic<bool> isEndedLivePlaylist = false;
        /* What a playlist or an RTSP server states, and where the frames so far begin and end.
         */
        std::optional<Duration> length;
        Duration first = {};
        Duration last = {};
        /* Of a download's last frame. */
        GstClockTime timestamp = GST_CLOCK_TIME_NONE;
        Clock::time_point due;
        /* The next frame is at the join of a loop, across which nothing may be tracked. */
        bool startsAgain = false;
        /* The input's own thread is to look at this attempt again. */
        std::atomic<bool> hasNews = false;
        Clock::time_point progressDue;
        /* For how long a file has given neither data nor a frame. The input's thread counts it. */
        int idleSeconds = 0;

        void notifySupervisor();
        /* For an attempt that has ended with no error. */
        bool hasPlayedWholeVideo() const;
    };

    void run(const std::stop_token &stop) noexcept;
    void setState(State state);
    void showPictures(const std::stop_token &stop);
    std::optional<Frame> readOrReport(PictureReader &reader, int number) const;
    void supervise(const std::stop_token &stop);
    std::optional<Failure> playOnce(Attempt &attempt, const std::stop_token &stop);
    std::optional<Failure> await(const Pipeline &pipeline, Attempt &attempt,
                                 const std::stop_token &stop);
    std::optional<Failure> findStall(const Attempt &attempt, Clock::time_point began,
                                     Clock::time_point &next);
    std::optional<Failure> findHang(Attempt &attempt, Clock::time_point &next) const;
    void measureProgress(const Pipeline &pipeline, const Attempt &attempt);
    bool isHopeless(const Failure &failure) const;
    bool hasGivenAll() const;

    /* These are in input_frames.cpp. */
    bool take(Attempt &attempt, Frame frame, const std::stop_token &stop);
    void classify(Attempt &attempt);
    void paceDownload(Attempt &attempt, Frame &frame, const std::stop_token &stop);
    void notePeriod(Attempt &attempt, const Frame &frame);
    bool isTooLate(Attempt &attempt, Duration time);
    void keepPace(Duration time, const std::stop_token &stop);
    Duration assignTimestamp(const Attempt &attempt, Frame &frame);

    const SourcePlan plan_;
    Context &context_;
    std::atomic<State> state_ = State::Connecting;
    std::atomic<uint64_t> frames_ = 0;
    std::atomic<uint64_t> reconnections_ = 0;
    /* Negative while unknown. */
    std::atomic<double> progress_ = -1;
    /* The time between a live source's frames, as it states or has lately shown. */
    std::atomic<Duration> period_ = Duration();
    std::atomic<bool> playedWholeVideo_ = false;

    /* These belong to the streaming thread of the present pass. */
    Timeline timeline_;
    bool hadLivePlaylist_ = false;
    /* When the timeline's zero was or will be, for a file that keeps to the clock. */
    std::optional<Clock::time_point> zero_;

    FrameFanOut fanOut_;
    FrameDemand demand_;
    const std::shared_ptr<OriginalRecorder> original_;

    /* Guards the members below it. */
    mutable std::mutex mutex_;
    std::string trouble_;
    std::optional<std::string> failure_;

    std::jthread mainStreamThread_;
    std::jthread thread_;
};

} // namespace nnpipe::app
