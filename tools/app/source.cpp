#include "app/source.h"

#include <algorithm>

#include "app/delay_limit.h"
#include "app/on_demand.h"
#include "app/picture_reader.h"
#include "app/source_elements.h"
#include "app/source_trial.h"
#include "core/text.h"
#include "source_audit.h"
#include "video_frame.h"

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

Source::Source(SourcePlan plan, Context &context)
    : plan_(std::move(plan)), context_(context), timeline_(plan_.live      ? Timeline::Kind::Live
                                                           : plan_.endless ? Timeline::Kind::Endless
                                                                           : Timeline::Kind::Finite)
{
}

void Source::start()
{
    thread_ = std::jthread([this](const std::stop_token &stop) { run(stop); });
}

void Source::stop()
{
    thread_.request_stop();
    endInlets();
}

/*
 * A network delivers in bursts. A camera does not, and has few buffers to lend. Neither can be held
 * back, so `drop: false` gets a queue that outlasts a hold-up of seconds.
 */
std::shared_ptr<Inlet> Source::makeInlet(Pipeline &pipeline) const
{
    const bool camera =
        plan_.config.kind == SourceKind::Camera || plan_.config.kind == SourceKind::Libcamera;
    const unsigned usual = plan_.live && !camera ? 8 : 3;
    const unsigned patient = camera ? 8 : 120;
    return std::make_shared<Inlet>(pipeline, plan_.live && !plan_.drops() ? patient : usual,
                                   plan_.live);
}

std::optional<std::string> Source::takeNewFailure()
{
    const std::lock_guard lock(mutex_);
    return std::exchange(failure_, std::nullopt);
}

void Source::attach(const std::shared_ptr<Inlet> &inlet)
{
    const std::lock_guard lock(mutex_);
    inlets_.push_back(inlet);
    if (ended_)
        inlet->end();
    woken_.notify_all();
}

void Source::detach(const std::shared_ptr<Inlet> &inlet)
{
    const std::lock_guard lock(mutex_);
    std::erase(inlets_, inlet);
    inlet->end();
}

void Source::setPaused(bool paused)
{
    const std::lock_guard lock(mutex_);
    paused_ = paused;
    woken_.notify_all();
}

void Source::endInlets()
{
    const std::lock_guard lock(mutex_);
    ended_ = true;
    for (const std::shared_ptr<Inlet> &inlet : inlets_)
        inlet->end();
}

std::optional<double> Source::progress() const
{
    const InputConfig &input = plan_.config;
    double share = input.loop ? -1 : progress_.load();
    if (input.frames)
        share = std::max(share, static_cast<double>(frames_) / *input.frames);
    return share < 0 ? std::nullopt : std::optional(std::min(share, 1.0));
}

void Source::run(const std::stop_token &stop) noexcept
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
    endInlets();
}

void Source::showPictures(const std::stop_token &stop)
{
    PictureReader reader(plan_.config);
    const std::string later = reader.fileAfterGap();
    const std::string gap =
        fmt::format("The input '{}' ends at a missing number, after {} pictures, so {} is not "
                    "read. Number the files without gaps, or set 'frames'.",
                    plan_.config.name, reader.count(), later);
    if (!later.empty() && plan_.config.loop)
        context_.console.say(Level::Warning, gap);
    Pass pass;
    do {
        for (int number = 0; number < reader.count(); number++) {
            if (hasGivenAll() || !take(pass, reader.read(number), stop))
                return;
            progress_ = (number + 1.0) / reader.count();
        }
        pass.startsAgain = reader.count() > 1;
    } while (plan_.config.loop);
    if (!later.empty() && !hasGivenAll())
        throw Error(Fault::NotFound, "{}", gap);
}

void Source::supervise(const std::stop_token &stop)
{
    const InputConfig &input = plan_.config;
    std::string reported;
    bool looped = false;
    for (Duration pause = kFirstPause; !stop.stop_requested() && !hasGivenAll();) {
        Pass pass;
        pass.startsAgain = looped;
        std::optional<Failure> failure = playOnce(pass, stop);
        looped = input.loop && pass.frames > 1;
        if (stop.stop_requested() || hasGivenAll())
            return;
        if (pass.isLeftOver)
            failure = {
                fmt::format("Its playlist was live, and has ended. To play that as a finished "
                            "video, delete {} and start the app again.",
                            liveMarkerOf(input).string())};
        if (!failure && plan_.reconnects && !pass.hasPlayedWholeVideo())
            failure = {"The stream ended."};
        if (!failure && pass.frames == 0)
            failure = {"It ended before its first frame."};
        if (!failure && !input.loop) {
            playedWholeVideo_ = pass.hasPlayedWholeVideo();
            return;
        }
        if (!failure)
            continue;
        if (isHopeless(*failure))
            throw Error(Fault::Pipeline, "{}", explainFailure(input, *failure));

        state_ = State::Lost;
        if (pass.frames > 0)
            pause = kFirstPause;
        if (std::exchange(reported, failure->text) != failure->text || pass.frames > 0)
            context_.console.say(Level::Warning,
                                 fmt::format("The input '{}' gives no video, and is retried. {}",
                                             input.name, failure->text));
        sleepUntil(Clock::now() + pause, stop);
        pause = std::min(2 * pause, kLongestPause);
    }
}

std::optional<Failure> Source::playOnce(Pass &pass, const std::stop_token &stop)
{
    std::optional<SourceAudit> audit;
    Pipeline pipeline(fmt::format("input-{}", plan_.label), context_.console);
    GstElement *last = nullptr;
    for (size_t i = 0; i < plan_.chain.size(); i++) {
        last = pipeline.append({plan_.chain[i]}, last);
        if (isMadeBy(last, "rtspsrc"))
            selectOnlyVideo(last);
        if (i == 1)
            watchForData(last, pass.lastSign);
    }
    pipeline.deliver(last, {[&](Frame frame) { return take(pass, std::move(frame), stop); }, {}});
    pipeline.configureElements(plan_.live ? configureLiveSourceElement : configureSourceElement);
    /* Its running time starts with each connection, and stamp() moves it to the app's base time. */
    pipeline.shareClock(std::nullopt);
    if (!plan_.endless)
        audit.emplace(pipeline.element());
    pass.pipeline = &pipeline;
    timeline_.restart();
    pipeline.start();

    std::optional<Failure> failure = await(pipeline, pass, stop);
    /* The demuxer of a playlist takes a last segment that is missing for the end. */
    if (!failure && pipeline.hasEnded() && pipeline.wasRefused() && pass.length &&
        pass.last - pass.first < *pass.length - 500ms)
        failure = {fmt::format(
            "The server lacks about {:.0f} s of the video.",
            std::chrono::duration<double>(*pass.length - (pass.last - pass.first)).count())};
    if (!audit || pass.frames == 0 || stop.stop_requested() || hasGivenAll())
        return failure;
    if (const std::optional<FrameCensus::Loss> loss = audit->findLoss())
        throw Error(Fault::Pipeline, "{} {} What it gave is kept. Get a whole copy of it.",
                    *plan_.config.source, loss->describe());
    return failure;
}

std::optional<Failure> Source::await(const Pipeline &pipeline, Pass &pass,
                                     const std::stop_token &stop)
{
    const Clock::time_point began = pass.lastSign = Clock::now();
    for (bool drawn = !context_.writesGraphs;;) {
        const bool ended = pipeline.hasEnded();
        if (!drawn && pass.frames > 0) {
            pipeline.writeGraph();
            drawn = true;
        }
        if (std::optional<Failure> failure = pipeline.failure())
            return failure;
        if (ended || stop.stop_requested() || (hasGivenAll() && !pass.delivering))
            return std::nullopt;

        const Clock::time_point now = Clock::now();
        const Duration patience =
            std::max({kLongestSilence, 3 * periodOf(*plan_.config.rate), 3 * period_.load()});
        if (plan_.live && !pass.delivering && now - pass.lastSign.load() > patience) {
            /* It may be a slow camera, which has had no time to show its rate. */
            if (pass.frames <= 1 && pass.lastSign.load() > began)
                period_ = std::min(patience, kLongestGuessedPeriod);
            return Failure{fmt::format("Nothing came for {} s.", patience / 1s)};
        }
        if (pass.behind)
            return Failure{"Its frames come too late, as the network or the decoder is too slow."};
        if (plan_.live && pass.frames == 0 && now - began > patience + kLongestWaitForAFrame)
            return Failure{"Data comes, but no frame can be decoded."};
        if (!plan_.live)
            measureProgress(pipeline, pass);
        /* A loop waits for its end to be seen. */
        sleepUntil(now + (plan_.config.loop && !plan_.live ? 10ms : 50ms), stop);
    }
}

void Source::measureProgress(const Pipeline &pipeline, const Pass &pass)
{
    for (const GstFormat format : {GST_FORMAT_TIME, GST_FORMAT_BYTES}) {
        gint64 position = 0;
        gint64 length = 0;
        if (!plan_.config.loop && pass.frames > 0 &&
            gst_element_query_duration(pipeline.element(), format, &length) && length > 0 &&
            gst_element_query_position(pipeline.element(), format, &position)) {
            progress_ = static_cast<double>(position) / static_cast<double>(length);
            return;
        }
    }
}

/* Waiting does not bring a decoder, or a mode that the camera never had. */
bool Source::isHopeless(const Failure &failure) const
{
    const bool unsupported = failure.is(GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN) ||
                             failure.is(GST_STREAM_ERROR, GST_STREAM_ERROR_CODEC_NOT_FOUND) ||
                             mentions(failure.text, {"not-negotiated"});
    return !plan_.live || (unsupported && frames_ == 0);
}

bool Source::take(Pass &pass, Frame frame, const std::stop_token &stop)
{
    if (stop.stop_requested() || hasGivenAll())
        return false;
    if (!pass.lastFrame && pass.frames == 0 && pass.pipeline) {
        pass.length = lengthOnDemand(*pass.pipeline);
        pass.first = frame.time();
        if (plan_.live)
            classify(pass);
    }
    pass.last = frame.time() + nnpipe::periodOf(frame.info).value_or(Duration());
    if (plan_.live) {
        if (pass.isLeftOver)
            return false;
        if (pass.repeats > 0) {
            pass.repeats--;
            pass.frames++;
            pass.lastSign = *(pass.lastFrame = Clock::now());
            return true;
        }
        paceDownload(pass, frame, stop);
        notePeriod(pass, frame);
    }
    const Duration time = stamp(pass, frame);
    if (plan_.live && isTooLate(pass, time))
        return true;
    pass.delivering = true;
    if (plan_.realTime && !plan_.live)
        keepPace(time, stop);
    if (state_.exchange(State::Playing) == State::Lost) {
        reconnections_++;
        context_.console.say(Level::Warning,
                             fmt::format("The input '{}' is playing.", plan_.config.name));
    }

    if (std::exchange(pass.startsAgain, false))
        GST_BUFFER_FLAG_SET(frame.buffer.get(), GST_BUFFER_FLAG_RESYNC);
    FlowMeter::markDeparture(frame.buffer.get());
    hand(std::move(frame), stop);
    pass.frames++;
    frames_++;
    pass.lastSign = Clock::now();
    pass.delivering = false;
    return true;
}

/* A live address may turn out to be a finished video. */
void Source::classify(Pass &pass)
{
    if (!isPlaylist(*pass.pipeline)) {
        pass.isDownload = isDownload(*pass.pipeline);
    } else if (!pass.length) {
        if (!std::exchange(hadLivePlaylist_, true))
            markAsLive(plan_.config);
    } else if (hadLivePlaylist_ || isFile(liveMarkerOf(plan_.config))) {
        pass.isLeftOver = true;
    } else {
        pass.isDownload = pass.isFinishedPlaylist = true;
        pass.repeats = plan_.config.loop ? 0 : frames_.load();
    }
}

/* A download of one frame is a camera's snapshot, and a lost RTSP server also ends its stream. */
bool Source::Pass::hasPlayedWholeVideo() const
{
    constexpr Duration kTolerance = 1s;
    return isFinishedPlaylist || (isDownload && frames > 1) ||
           (length && abs(last - first - *length) <= kTolerance);
}

/* A file comes as fast as the network allows, and a live source's queues would drop most of it. */
void Source::paceDownload(Pass &pass, Frame &frame, const std::stop_token &stop)
{
    if (!pass.isDownload)
        return;
    /* With no timestamp, the frame gets the time at which it is played. */
    const GstClockTime timestamp = std::exchange(frame.buffer->pts, GST_CLOCK_TIME_NONE);
    const GstClockTime last = std::exchange(pass.timestamp, timestamp);
    const Duration step = GST_CLOCK_TIME_IS_VALID(timestamp) && timestamp > last
                              ? Duration(std::min<GstClockTime>(timestamp - last, GST_SECOND))
                              : nnpipe::periodOf(frame.info).value_or(kUsualPeriod);
    pass.due = std::max(pass.due + step, Clock::now());
    sleepUntil(pass.due, stop);
}

/* One long gap is forgotten within a few frames. */
void Source::notePeriod(Pass &pass, const Frame &frame)
{
    const Clock::time_point now = Clock::now();
    const Duration shown = pass.lastFrame
                               ? std::max<Duration>(now - *pass.lastFrame, period_.load() / 2)
                               : period_.load();
    const Duration stated = nnpipe::periodOf(frame.info).value_or(Duration());
    period_ = std::min(std::max(shown, stated), kLongestPeriod);
    pass.lastFrame = now;
}

/*
 * An RTP jitter buffer has no bound, so a backlog there is dropped, or if it lasts is cleared by
 * connecting anew. Other streams may have timestamps that only run slower than the clock.
 */
bool Source::isTooLate(Pass &pass, Duration time)
{
    if (context_.now() - time <= DelayLimit::kLongestDelay) {
        pass.lateSince.reset();
        return false;
    }
    if (plan_.config.kind != SourceKind::Rtsp && !mentions(*plan_.config.source, {"rtspsrc"})) {
        timeline_.restart();
        return false;
    }
    pass.lateSince = pass.lateSince.value_or(Clock::now());
    pass.behind = Clock::now() - *pass.lateSince > kLongestCatchUp;
    const std::lock_guard lock(mutex_);
    std::ranges::for_each(inlets_, &Inlet::countDropped);
    return true;
}

void Source::keepPace(Duration time, const std::stop_token &stop)
{
    /* After a hold-up a file goes on from where it is, and does not rush to catch up. */
    const Clock::time_point zeroIfDueNow = Clock::now() - time;
    if (plan_.endless)
        zero_ = context_.began;
    else if (!zero_ || zeroIfDueNow - *zero_ > 500ms)
        zero_ = zeroIfDueNow;
    sleepUntil(*zero_ + time, stop);
}

/* While its only stage is being replaced, a file waits. */
void Source::hand(Frame frame, const std::stop_token &stop)
{
    std::unique_lock lock(mutex_);
    woken_.wait(lock, stop, [&] { return plan_.live || (!inlets_.empty() && !paused_); });
    handing_ = true;
    const std::vector<std::shared_ptr<Inlet>> inlets = inlets_;
    lock.unlock();
    for (size_t i = 0; i + 1 < inlets.size(); i++)
        inlets[i]->push(frame.shared());
    if (!inlets.empty())
        inlets.back()->push(std::move(frame));
    handing_ = false;
}

/* Timestamps that are missing, repeated or backward come out going forward. */
Duration Source::stamp(const Pass &pass, Frame &frame)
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
              (plan_.live ? pass.pipeline->baseTime() - context_.began : Duration());
    const bool stated = !untimed && GST_BUFFER_DURATION(buffer) < 3600 * GST_SECOND &&
                        GST_BUFFER_DURATION(buffer) > 0;
    const Duration duration = stated ? Duration(GST_BUFFER_DURATION(buffer))
                                     : nnpipe::periodOf(frame.info).value_or(kUsualPeriod);
    const Duration time = timeline_.place(own, duration, context_.now());
    GST_BUFFER_PTS(buffer) = time.count();
    GST_BUFFER_DURATION(buffer) = duration.count();
    return time;
}

void Source::sleepUntil(Clock::time_point until, const std::stop_token &stop)
{
    std::unique_lock lock(mutex_);
    woken_.wait_until(lock, stop, until, [] { return false; });
}

bool Source::hasGivenAll() const
{
    return plan_.config.frames && frames_ >= static_cast<uint64_t>(*plan_.config.frames);
}

} // namespace nnpipe::app
