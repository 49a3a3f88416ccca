#include "app/runtime/input_pipeline.h"

#include <algorithm>

#include "app/runtime/delay_limit.h"
#include "app/runtime/picture_reader.h"
#include "app/runtime/source_setup.h"
#include "app/validation/on_demand.h"
#include "app/validation/source_check.h"
#include "base/text.h"
#include "gst/common/video_frame.h"
#include "gst/source/source_audit.h"

namespace nnpipe::app {

namespace {

using namespace std::chrono_literals;

/* A stalled attempt, the longest pause and a keyframe must together take less than 10 s. */
constexpr Duration kLongestSilence = 4s;
constexpr Duration kFirstPause = 250ms;
constexpr Duration kLongestPause = 2s;
/* A sensor may take this long to start, and a stream to reach its next keyframe. */
constexpr Duration kLongestWaitForAFrame = 20s;
/* The burst that follows a stall in the network is over by then. */
constexpr Duration kLongestCatchUp = 2s;
constexpr Duration kLongestPeriod = 60s;
constexpr Duration kLongestGuessedPeriod = 10s;
constexpr Duration kUsualPeriod = Duration(1s) / 30;

Duration periodOf(Rate rate)
{
    return Duration(1s) * rate.seconds / rate.frames;
}

} // namespace

InputPipeline::InputPipeline(SourcePlan plan, Context &context)
    : plan_(std::move(plan)), context_(context), timeline_(plan_.live      ? Timeline::Kind::Live
                                                           : plan_.endless ? Timeline::Kind::Endless
                                                                           : Timeline::Kind::Finite)
{
}

void InputPipeline::start()
{
    thread_ = std::jthread([this](const std::stop_token &stop) { run(stop); });
}

void InputPipeline::stop()
{
    thread_.request_stop();
    endFrameSrcs();
}

/*
 * A network delivers in bursts. A camera does not, and has few buffers to lend. Neither can be held
 * back, so `drop: false` gets a queue that outlasts a hold-up of seconds.
 */
std::shared_ptr<FrameSrc> InputPipeline::makeFrameSrc(Pipeline &pipeline) const
{
    const bool camera =
        plan_.config.kind == SourceKind::Camera || plan_.config.kind == SourceKind::Libcamera;
    const unsigned usual = plan_.live && !camera ? 8 : 3;
    const unsigned patient = camera ? 8 : 120;
    return std::make_shared<FrameSrc>(pipeline, plan_.live && !plan_.drops() ? patient : usual,
                                      plan_.live);
}

std::optional<std::string> InputPipeline::takeNewFailure()
{
    const std::lock_guard lock(mutex_);
    return std::exchange(failure_, std::nullopt);
}

void InputPipeline::attach(const std::shared_ptr<FrameSrc> &frameSrc)
{
    const std::lock_guard lock(mutex_);
    frameSrcs_.push_back(frameSrc);
    if (ended_)
        frameSrc->end();
    woken_.notify_all();
}

void InputPipeline::detach(const std::shared_ptr<FrameSrc> &frameSrc)
{
    const std::lock_guard lock(mutex_);
    std::erase(frameSrcs_, frameSrc);
    frameSrc->end();
}

void InputPipeline::setPaused(bool paused)
{
    const std::lock_guard lock(mutex_);
    paused_ = paused;
    woken_.notify_all();
}

void InputPipeline::endFrameSrcs()
{
    const std::lock_guard lock(mutex_);
    ended_ = true;
    for (const std::shared_ptr<FrameSrc> &frameSrc : frameSrcs_)
        frameSrc->end();
}

std::optional<double> InputPipeline::progress() const
{
    const InputConfig &input = plan_.config;
    double share = input.loop ? -1 : progress_.load();
    if (input.frames)
        share = std::max(share, static_cast<double>(frames_) / *input.frames);
    return share < 0 ? std::nullopt : std::optional(std::min(share, 1.0));
}

void InputPipeline::run(const std::stop_token &stop) noexcept
{
    try {
        if (plan_.config.kind == SourceKind::Image || plan_.config.kind == SourceKind::Sequence)
            showPictures(stop);
        else
            supervise(stop);
        if (state_ != State::Lost)
            state_ = State::Ended;
    } catch (const std::exception &error) {
        const std::lock_guard lock(mutex_);
        failure_ = fmt::format("{}: {}", plan_.config.source.origin(), error.what());
        state_ = State::Failed;
        /* Its outputs stay open for the source that will replace it. */
        if (plan_.endless)
            return;
    }
    endFrameSrcs();
}

void InputPipeline::showPictures(const std::stop_token &stop)
{
    PictureReader reader(plan_.config);
    const std::string later = reader.fileAfterGap();
    const std::string gap =
        fmt::format("The input '{}' ends at a missing number, after {} pictures, so {} is not "
                    "read. Number the files without gaps, or set 'frames'.",
                    plan_.config.name, reader.count(), later);
    if (!later.empty() && plan_.config.loop)
        context_.console.say(Level::Warning, gap);
    Attempt attempt;
    do {
        for (int number = 0; number < reader.count(); number++) {
            if (hasGivenAll() || !take(attempt, reader.read(number), stop))
                return;
            progress_ = (number + 1.0) / reader.count();
        }
        attempt.startsAgain = reader.count() > 1;
    } while (plan_.config.loop);
    if (!later.empty() && !hasGivenAll())
        throw Error(ErrorKind::NotFound, "{}", gap);
}

void InputPipeline::supervise(const std::stop_token &stop)
{
    const InputConfig &input = plan_.config;
    std::string reported;
    bool looped = false;
    for (Duration pause = kFirstPause; !stop.stop_requested() && !hasGivenAll();) {
        Attempt attempt;
        attempt.startsAgain = looped;
        std::optional<Failure> failure = playOnce(attempt, stop);
        looped = input.loop && attempt.frames > 1;
        if (stop.stop_requested() || hasGivenAll())
            return;
        if (attempt.isLeftOver)
            failure = {
                fmt::format("Its playlist was live, and has ended. To play that as a finished "
                            "video, delete {} and start the app again.",
                            liveMarkerOf(input).string())};
        if (!failure && plan_.reconnects && !attempt.hasPlayedWholeVideo())
            failure = {"The stream ended."};
        if (!failure && attempt.frames == 0)
            failure = {"It ended before its first frame."};
        if (!failure && !input.loop) {
            playedWholeVideo_ = attempt.hasPlayedWholeVideo();
            return;
        }
        if (!failure)
            continue;
        if (isHopeless(*failure))
            throw Error(ErrorKind::Pipeline, "{}", explainFailure(input, *failure));

        state_ = State::Lost;
        if (attempt.frames > 0)
            pause = kFirstPause;
        if (std::exchange(reported, failure->text) != failure->text || attempt.frames > 0)
            context_.console.say(Level::Warning,
                                 fmt::format("The input '{}' gives no video, and is retried. {}",
                                             input.name, failure->text));
        sleepUntil(Clock::now() + pause, stop);
        pause = std::min(2 * pause, kLongestPause);
    }
}

std::optional<Failure> InputPipeline::playOnce(Attempt &attempt, const std::stop_token &stop)
{
    std::optional<SourceAudit> audit;
    Pipeline pipeline(fmt::format("input-{}", plan_.label), context_.console);
    GstElement *last = nullptr;
    for (size_t i = 0; i < plan_.elements.size(); i++) {
        last = pipeline.append({plan_.elements[i]}, last);
        if (isMadeBy(last, "rtspsrc"))
            selectOnlyVideo(last);
        if (i == 1)
            watchForData(last, attempt.lastSign);
    }
    pipeline.deliver(last,
                     {[&](Frame frame) { return take(attempt, std::move(frame), stop); }, {}});
    pipeline.configureElements(plan_.live ? configureLiveSourceElement : configureSourceElement);
    /* Its running time starts with each connection, and assignTimestamp() moves it to the app's
     * base time. */
    pipeline.shareClock(std::nullopt);
    if (!plan_.endless)
        audit.emplace(pipeline.element());
    attempt.pipeline = &pipeline;
    timeline_.restart();
    pipeline.start();

    std::optional<Failure> failure = await(pipeline, attempt, stop);
    /* The demuxer of a playlist takes a last segment that is missing for the end. */
    if (!failure && pipeline.hasEnded() && pipeline.wasRefused() && attempt.length &&
        attempt.last - attempt.first < *attempt.length - 500ms)
        failure = {fmt::format(
            "The server lacks about {:.0f} s of the video.",
            std::chrono::duration<double>(*attempt.length - (attempt.last - attempt.first))
                .count())};
    if (!audit || attempt.frames == 0 || stop.stop_requested() || hasGivenAll())
        return failure;
    if (const std::optional<FrameCensus::Loss> loss = audit->findLoss())
        throw Error(ErrorKind::Pipeline, "{} {} What it gave is kept. Get a whole copy of it.",
                    *plan_.config.source, loss->describe());
    return failure;
}

std::optional<Failure> InputPipeline::await(const Pipeline &pipeline, Attempt &attempt,
                                            const std::stop_token &stop)
{
    const Clock::time_point began = attempt.lastSign = Clock::now();
    for (bool drawn = !context_.writesGraphs;;) {
        const bool ended = pipeline.hasEnded();
        if (!drawn && attempt.frames > 0) {
            pipeline.writeGraph();
            drawn = true;
        }
        if (std::optional<Failure> failure = pipeline.failure())
            return failure;
        if (ended || stop.stop_requested() || (hasGivenAll() && !attempt.delivering))
            return std::nullopt;

        const Clock::time_point now = Clock::now();
        const Duration timeout =
            std::max({kLongestSilence, 3 * periodOf(*plan_.config.rate), 3 * period_.load()});
        if (plan_.live && !attempt.delivering && now - attempt.lastSign.load() > timeout) {
            /* It may be a slow camera, which has had no time to show its rate. */
            if (attempt.frames <= 1 && attempt.lastSign.load() > began)
                period_ = std::min(timeout, kLongestGuessedPeriod);
            return Failure{fmt::format("Nothing came for {} s.", timeout / 1s)};
        }
        if (attempt.behind)
            return Failure{"Its frames come too late, as the network or the decoder is too slow."};
        if (plan_.live && attempt.frames == 0 && now - began > timeout + kLongestWaitForAFrame)
            return Failure{"Data comes, but no frame can be decoded."};
        if (!plan_.live)
            measureProgress(pipeline, attempt);
        /* A loop waits for its end to be seen. */
        sleepUntil(now + (plan_.config.loop && !plan_.live ? 10ms : 50ms), stop);
    }
}

void InputPipeline::measureProgress(const Pipeline &pipeline, const Attempt &attempt)
{
    for (const GstFormat format : {GST_FORMAT_TIME, GST_FORMAT_BYTES}) {
        gint64 position = 0;
        gint64 length = 0;
        if (!plan_.config.loop && attempt.frames > 0 &&
            gst_element_query_duration(pipeline.element(), format, &length) && length > 0 &&
            gst_element_query_position(pipeline.element(), format, &position)) {
            progress_ = static_cast<double>(position) / static_cast<double>(length);
            return;
        }
    }
}

/* Waiting does not bring a decoder, or a mode that the camera never had. */
bool InputPipeline::isHopeless(const Failure &failure) const
{
    const bool unsupported = failure.is(GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN) ||
                             failure.is(GST_STREAM_ERROR, GST_STREAM_ERROR_CODEC_NOT_FOUND) ||
                             containsAny(failure.text, {"not-negotiated"});
    return !plan_.live || (unsupported && frames_ == 0);
}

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
        if (attempt.isLeftOver)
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
    const Duration time = assignTimestamp(attempt, frame);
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
    hand(std::move(frame), stop);
    attempt.frames++;
    frames_++;
    attempt.lastSign = Clock::now();
    attempt.delivering = false;
    return true;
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
        attempt.isLeftOver = true;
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
    const Duration shown = attempt.lastFrame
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
    const std::lock_guard lock(mutex_);
    std::ranges::for_each(frameSrcs_, &FrameSrc::countDropped);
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

/* While its only inference pipeline is being replaced, a file waits. */
void InputPipeline::hand(Frame frame, const std::stop_token &stop)
{
    std::unique_lock lock(mutex_);
    woken_.wait(lock, stop, [&] { return plan_.live || (!frameSrcs_.empty() && !paused_); });
    handing_ = true;
    const std::vector<std::shared_ptr<FrameSrc>> frameSrcs = frameSrcs_;
    lock.unlock();
    for (size_t i = 0; i + 1 < frameSrcs.size(); i++)
        frameSrcs[i]->push(frame.shared());
    if (!frameSrcs.empty())
        frameSrcs.back()->push(std::move(frame));
    handing_ = false;
}

/* Timestamps that are missing, repeated or backward come out going forward. */
Duration InputPipeline::assignTimestamp(const Attempt &attempt, Frame &frame)
{
    const InputConfig &input = plan_.config;
    GstBuffer *buffer = frame.buffer.get();
    const bool untimed = input.kind == SourceKind::Sequence || input.kind == SourceKind::Image ||
                         input.kind == SourceKind::Elementary;
    if (input.rate && (untimed || frame.info.fps_n <= 0)) {
        frame.info.fps_n = input.rate->frames;
        frame.info.fps_d = input.rate->seconds;
    }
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

void InputPipeline::sleepUntil(Clock::time_point until, const std::stop_token &stop)
{
    std::unique_lock lock(mutex_);
    woken_.wait_until(lock, stop, until, [] { return false; });
}

bool InputPipeline::hasGivenAll() const
{
    return plan_.config.frames && frames_ >= static_cast<uint64_t>(*plan_.config.frames);
}

} // namespace nnpipe::app
