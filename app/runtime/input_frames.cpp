/* What an input does with each decoded frame, on its streaming thread: it times and paces it. */

#include <algorithm>

#include "app/runtime/delay_limit.h"
#include "app/runtime/input_pipeline.h"
#include "app/runtime/source_setup.h"
#include "app/validation/on_demand.h"
#include "base/text.h"
#include "gst/common/video_frame.h"

namespace nnpipe::app {

namespace {

using namespace std::chrono_literals;

/* The burst that follows a stall in the network is over by then. */
constexpr Duration kLongestCatchUp = 2s;
constexpr Duration kLongestPeriod = 60s;
constexpr Duration kUsualPeriod = Duration(1s) / 30;
/* A file's position is not asked more often than this. */
constexpr Duration kProgressPeriod = 50ms;

} // namespace

bool InputPipeline::take(Attempt &attempt, Frame frame, const std::stop_token &stop)
{
    if (stop.stop_requested() || hasGivenAll())
        return false;
    if (!attempt.lastFrame && attempt.frames == 0 && attempt.pipeline) {
        attempt.length = lengthOnDemand(*attempt.pipeline);
        attempt.first = frame.time();
        if (plan_.live)
            classify(attempt);
    }
    attempt.last = frame.time() + nnpipe::periodOf(frame.info).value_or(Duration());
    if (plan_.live) {
        if (attempt.isEndedLivePlaylist)
            return false;
        if (attempt.repeats > 0) {
            attempt.repeats--;
            attempt.frames++;
            attempt.lastSign = *(attempt.lastFrame = Clock::now());
            return true;
        }
        paceDownload(attempt, frame, stop);
        notePeriod(attempt, frame);
    }
    const bool timed = GST_BUFFER_PTS_IS_VALID(frame.buffer.get());
    const Duration own = frame.time();
    const Duration time = assignTimestamp(attempt, frame);
    if (attempt.connection && timed)
        attempt.connection->offset = time - own;
    if (attempt.tap && attempt.frames == 0 && !attempt.tap->hasVideo())
        original_->warn("Its source gives decoded video. Take the decoder out of it, or use a "
                        "camera that sends H.264 or H.265.");
    if (plan_.live && isTooLate(attempt, time))
        return true;
    attempt.delivering = true;
    if (plan_.realTime && !plan_.live)
        keepPace(time, stop);
    if (state_.exchange(State::Playing) == State::Lost) {
        reconnections_++;
        context_.console.say(Level::Warning,
                             fmt::format("The input '{}' is playing.", plan_.config.name));
    }

    if (std::exchange(attempt.startsAgain, false))
        GST_BUFFER_FLAG_SET(frame.buffer.get(), GST_BUFFER_FLAG_RESYNC);
    FlowStats::markDeparture(frame.buffer.get());
    fanOut_.push(std::move(frame), stop);
    context_.noteFrameMoved();
    attempt.frames++;
    frames_++;
    attempt.lastSign = Clock::now();
    attempt.delivering = false;
    const bool measures = !plan_.live && !plan_.config.loop && Clock::now() >= attempt.progressDue;
    if (measures)
        attempt.progressDue = Clock::now() + kProgressPeriod;
    if (measures || attempt.frames == 1 || hasGivenAll())
        attempt.notifySupervisor();
    return true;
}

void InputPipeline::Attempt::notifySupervisor()
{
    hasNews = true;
    if (pipeline)
        pipeline->notify();
}

/* A live address may turn out to be a finished video. */
void InputPipeline::classify(Attempt &attempt)
{
    if (!isPlaylist(*attempt.pipeline)) {
        attempt.isDownload = isDownload(*attempt.pipeline);
    } else if (!attempt.length) {
        if (!std::exchange(hadLivePlaylist_, true))
            markAsLive(plan_.config);
    } else if (hadLivePlaylist_ || isFile(liveMarkerOf(plan_.config))) {
        attempt.isEndedLivePlaylist = true;
    } else {
        attempt.isDownload = attempt.isFinishedPlaylist = true;
        attempt.repeats = plan_.config.loop ? 0 : frames_.load();
    }
}

/* A download of one frame is a camera's snapshot, and a lost RTSP server also ends its stream. */
bool InputPipeline::Attempt::hasPlayedWholeVideo() const
{
    constexpr Duration kTolerance = 1s;
    return isFinishedPlaylist || (isDownload && frames > 1) ||
           (length && abs(last - first - *length) <= kTolerance);
}

/* A file comes as fast as the network allows, and a live source's queues would drop most of it. */
void InputPipeline::paceDownload(Attempt &attempt, Frame &frame, const std::stop_token &stop)
{
    if (!attempt.isDownload)
        return;
    /* With no timestamp, the frame gets the time at which it is played. */
    const GstClockTime timestamp = std::exchange(frame.buffer->pts, GST_CLOCK_TIME_NONE);
    const GstClockTime last = std::exchange(attempt.timestamp, timestamp);
    const Duration step = GST_CLOCK_TIME_IS_VALID(timestamp) && timestamp > last
                              ? Duration(std::min<GstClockTime>(timestamp - last, GST_SECOND))
                              : nnpipe::periodOf(frame.info).value_or(kUsualPeriod);
    attempt.due = std::max(attempt.due + step, Clock::now());
    sleepUntil(attempt.due, stop);
}

/* One long gap is forgotten within a few frames. */
void InputPipeline::notePeriod(Attempt &attempt, const Frame &frame)
{
    const Clock::time_point now = Clock::now();
    const Duration shown = attempt.lastFrame && demand_.rate() == 0
                               ? std::max<Duration>(now - *attempt.lastFrame, period_.load() / 2)
                               : period_.load();
    const Duration stated = nnpipe::periodOf(frame.info).value_or(Duration());
    period_ = std::min(std::max(shown, stated), kLongestPeriod);
    attempt.lastFrame = now;
}

/*
 * An RTP jitter buffer has no bound, so a backlog there is dropped, or if it lasts is cleared by
 * connecting anew. Other streams may have timestamps that only run slower than the clock.
 */
bool InputPipeline::isTooLate(Attempt &attempt, Duration time)
{
    if (context_.now() - time <= DelayLimit::kLongestDelay) {
        attempt.lateSince.reset();
        return false;
    }
    if (plan_.config.kind != SourceKind::Rtsp && !containsAny(*plan_.config.source, {"rtspsrc"})) {
        timeline_.restart();
        return false;
    }
    attempt.lateSince = attempt.lateSince.value_or(Clock::now());
    attempt.behind = Clock::now() - *attempt.lateSince > kLongestCatchUp;
    if (attempt.behind)
        attempt.notifySupervisor();
    fanOut_.countDropped();
    return true;
}

void InputPipeline::keepPace(Duration time, const std::stop_token &stop)
{
    /* After a hold-up a file goes on from where it is, and does not rush to catch up. */
    const Clock::time_point zeroIfDueNow = Clock::now() - time;
    if (plan_.endless)
        zero_ = context_.began;
    else if (!zero_ || zeroIfDueNow - *zero_ > 500ms)
        zero_ = zeroIfDueNow;
    sleepUntil(*zero_ + time, stop);
}

/* Timestamps that are missing, repeated or backward come out going forward. */
Duration InputPipeline::assignTimestamp(const Attempt &attempt, Frame &frame)
{
    const InputConfig &input = plan_.config;
    GstBuffer *buffer = frame.buffer.get();
    const bool untimed = input.isPictures() || input.kind == SourceKind::Elementary;
    if (input.rate && (untimed || frame.info.fps_n <= 0))
        frame.setRate(input.rate->frames, input.rate->seconds);
    std::optional<Duration> own;
    if (!untimed && GST_BUFFER_PTS(buffer) < G_MAXINT64 / 4)
        own = Duration(GST_BUFFER_PTS(buffer)) +
              (plan_.live ? attempt.pipeline->baseTime() - context_.began : Duration());
    const bool stated = !untimed && GST_BUFFER_DURATION(buffer) < 3600 * GST_SECOND &&
                        GST_BUFFER_DURATION(buffer) > 0;
    const Duration duration = stated ? Duration(GST_BUFFER_DURATION(buffer))
                                     : nnpipe::periodOf(frame.info).value_or(kUsualPeriod);
    const Duration time = timeline_.place(own, duration, context_.now());
    GST_BUFFER_PTS(buffer) = time.count();
    GST_BUFFER_DURATION(buffer) = duration.count();
    return time;
}

} // namespace nnpipe::app
