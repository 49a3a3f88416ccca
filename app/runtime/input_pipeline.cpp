#include "app/runtime/input_pipeline.h"

#include <algorithm>

#include "app/config/paths.h"
#include "app/original/main_stream.h"
#include "app/runtime/picture_reader.h"
#include "app/runtime/source_setup.h"
#include "app/validation/on_demand.h"
#include "app/validation/source_check.h"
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
constexpr Duration kLongestGuessedPeriod = 10s;
/* A disk that spins up, or a network share, may keep a file waiting for nearly as long. */
constexpr Duration kLongestHang = 30s;

Duration periodOf(Rate rate)
{
    return Duration(1s) * rate.seconds / rate.frames;
}

} // namespace

InputPipeline::InputPipeline(SourcePlan plan, Context &context)
    : plan_(std::move(plan)), context_(context),
      timeline_(plan_.live      ? Timeline::Kind::Live
                : plan_.endless ? Timeline::Kind::Endless
                                : Timeline::Kind::Finite),
      fanOut_(plan_.live),
      original_(plan_.original ? std::make_shared<OriginalRecorder>(plan_, context) : nullptr)
{
}

void InputPipeline::start()
{
    thread_ = std::jthread([this](const std::stop_token &stop) { run(stop); });
    if (plan_.original && !plan_.original->mainStream.empty())
        mainStreamThread_ = std::jthread([this](const std::stop_token &stop) {
            receiveMainStream(plan_, *original_, context_, stop);
        });
}

void InputPipeline::join()
{
    thread_ = {};
    mainStreamThread_ = {};
}

void InputPipeline::stop()
{
    thread_.request_stop();
    mainStreamThread_.request_stop();
    fanOut_.end();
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

std::string InputPipeline::trouble() const
{
    const std::lock_guard lock(mutex_);
    return trouble_;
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
        if (plan_.config.hasEnded)
            progress_ = 1;
        else if (plan_.config.isPictures())
            showPictures(stop);
        else
            supervise(stop);
        if (state_ != State::Lost)
            setState(State::Ended);
    } catch (const std::exception &error) {
        const std::lock_guard lock(mutex_);
        failure_ = fmt::format("{}: {}", plan_.config.source.origin(), error.what());
        trouble_ = error.what();
        setState(State::Failed);
        /* Its outputs stay open for the source that will replace it. */
        if (plan_.endless)
            return;
    }
    fanOut_.end();
}

void InputPipeline::setState(State state)
{
    if (state_.exchange(state) != state)
        context_.loop.wake();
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
    const auto goesOn = [&] { return !hasGivenAll() && !stop.stop_requested(); };
    int bad = 0;
    do {
        bad = 0;
        for (int number = 0; number < reader.count() && goesOn(); number++) {
            if (std::optional<Frame> frame = readOrReport(reader, number))
                take(attempt, std::move(*frame), stop);
            else
                bad++;
            progress_ = (number + 1.0) / reader.count();
        }
        attempt.startsAgain = reader.count() > 1;
    } while (plan_.config.loop && goesOn() && bad < reader.count());
    if (bad > 0 && !stop.stop_requested())
        throw Error(ErrorKind::Pipeline, "{} of its {} pictures could not be read{}.", bad,
                    reader.count(), bad < reader.count() ? ". The others are done" : "");
    if (!later.empty() && goesOn())
        throw Error(ErrorKind::NotFound, "{}", gap);
}

/* The pictures of a set are independent of each other, so a bad one does not end it. */
std::optional<Frame> InputPipeline::readOrReport(PictureReader &reader, int number) const
{
    try {
        return reader.read(number);
    } catch (const Error &error) {
        if (plan_.config.kind != SourceKind::PictureSet)
            throw;
        context_.console.sayOnce(Level::Error, error.what());
        return std::nullopt;
    }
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
        if (attempt.isEndedLivePlaylist)
            failure = {
                fmt::format("Its playlist was live, and has ended. To play that as a finished "
                            "video, delete {} and start the app again.",
                            liveMarkerOf(input).string())};
        if (!failure && plan_.reconnects && !attempt.hasPlayedWholeVideo())
            failure = {"The stream ended."};
        if (!failure && attempt.frames == 0)
            failure = {kEndedWithNoFrame};
        if (!failure && !input.loop) {
            playedWholeVideo_ = attempt.hasPlayedWholeVideo();
            return;
        }
        if (!failure)
            continue;
        if (isHopeless(*failure))
            throw Error(ErrorKind::Pipeline, "{}", explainFailure(input, *failure));

        const std::string cause = explainLoss(*failure);
        std::unique_lock lock(mutex_);
        trouble_ = cause;
        lock.unlock();
        setState(State::Lost);
        if (attempt.frames > 0)
            pause = kFirstPause;
        if (std::exchange(reported, cause) != cause || attempt.frames > 0)
            context_.console.say(Level::Warning,
                                 fmt::format("The input '{}' gives no video, and is retried. {}",
                                             input.name, cause));
        sleepUntil(Clock::now() + pause, stop);
        pause = std::min(2 * pause, kLongestPause);
    }
}

std::optional<Failure> InputPipeline::playOnce(Attempt &attempt, const std::stop_token &stop)
{
    std::optional<SourceAudit> audit;
    if (plan_.original && plan_.original->mainStream.empty()) {
        attempt.connection = std::make_shared<Connection>(context_.now());
        attempt.tap = std::make_unique<PacketTap>(attempt.connection, original_->receiver());
    }
    Pipeline pipeline(fmt::format("input-{}", plan_.label), context_);
    openSource(pipeline, plan_.elements,
               {[&](Frame frame) { return take(attempt, std::move(frame), stop); }, {}},
               {.live = plan_.live,
                .lastData = &attempt.lastSign,
                .tap = attempt.tap.get(),
                .demand = plan_.live ? &demand_ : nullptr});
    /* Its running time starts with each connection, and assignTimestamp() moves it to the app's
     * base time. */
    pipeline.shareClock(std::nullopt);
    /* A picture on a server is planned as a camera's snapshot, of which a job takes one. */
    if (!plan_.endless || plan_.config.frames.valueOr(0) == 1)
        audit.emplace(pipeline.element());
    attempt.pipeline = &pipeline;
    timeline_.restart();
    pipeline.start();

    std::optional<Failure> failure = await(pipeline, attempt, stop);
    /* The demuxer of a playlist takes a last segment that is missing for the end. */
    if (!failure && pipeline.hasEnded() && pipeline.wasRefused() && attempt.length &&
        attempt.last - attempt.first < *attempt.length - 100ms)
        failure = {fmt::format(
            "The server lacks about {:.1f} s of the video.",
            std::chrono::duration<double>(*attempt.length - (attempt.last - attempt.first))
                .count())};
    if (!audit || attempt.frames == 0 || stop.stop_requested())
        return failure;
    if (const std::optional<FrameCounter::Loss> loss =
            hasGivenAll() ? audit->findPictureLoss() : audit->findLoss())
        throw Error(ErrorKind::Pipeline, "{} {} What it gave is kept. {}", *plan_.config.source,
                    loss->describe(), loss->remedy());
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

        Clock::time_point deadline = kNever;
        if (!plan_.live)
            measureProgress(pipeline, attempt);
        if (std::optional<Failure> failure =
                plan_.live ? findStall(attempt, began, deadline) : findHang(attempt, deadline))
            return failure;
        pipeline.wait(deadline, stop, [&] { return attempt.hasNews.exchange(false); });
    }
}

/* For a live source. If it has not stalled, `next` is the earliest time at which it may have. */
std::optional<Failure> InputPipeline::findStall(const Attempt &attempt, Clock::time_point began,
                                                Clock::time_point &next)
{
    const Clock::time_point now = Clock::now();
    const Duration timeout =
        std::max({kLongestSilence, 3 * periodOf(*plan_.config.rate), 3 * period_.load()});
    const Clock::time_point silentAt =
        attempt.delivering ? kNever : attempt.lastSign.load() + timeout;
    const Clock::time_point undecodedAt =
        attempt.frames > 0 ? kNever : began + timeout + kLongestWaitForAFrame;
    if (now > silentAt) {
        /* It may be a slow camera, which has had no time to show its rate. */
        if (attempt.frames <= 1 && attempt.lastSign.load() > began)
            period_ = std::min(timeout, kLongestGuessedPeriod);
        return Failure{fmt::format("Nothing came for {} s.", timeout / 1s)};
    }
    if (attempt.behind)
        return Failure{"Its frames come too late, as the network or the decoder is too slow."};
    if (now > undecodedAt)
        return Failure{"Data comes, but no frame can be decoded."};
    /* Later frames may shorten the timeout, but not below kLongestSilence. */
    next = std::min({silentAt, undecodedAt, now + kLongestSilence});
    return std::nullopt;
}

/*
 * Some demuxers never end on some files. Idle seconds are counted one by one, so that a process
 * that was suspended is not taken for one that hangs.
 */
std::optional<Failure> InputPipeline::findHang(Attempt &attempt, Clock::time_point &next) const
{
    if (plan_.config.kind != SourceKind::Video || !isFile(*plan_.config.source))
        return std::nullopt;
    const Clock::time_point now = Clock::now();
    next = now + 1s;
    const bool idle = !attempt.delivering && now - attempt.lastSign.load() >= 1s;
    attempt.idleSeconds = idle ? attempt.idleSeconds + 1 : 0;
    if (attempt.idleSeconds > 1 && attempt.frames == 0 && hasDemuxerGivenUp(*attempt.pipeline))
        return Failure{kFoundNoStream};
    if (attempt.idleSeconds < kLongestHang / 1s)
        return std::nullopt;
    return Failure{fmt::format("GStreamer's demuxer or decoder hangs on it after {} frames.",
                               attempt.frames.load())};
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
                             failure.flow == GST_FLOW_NOT_NEGOTIATED;
    return !plan_.live || (unsupported && frames_ == 0);
}

bool InputPipeline::hasGivenAll() const
{
    return plan_.config.frames && frames_ >= static_cast<uint64_t>(*plan_.config.frames);
}

} // namespace nnpipe::app
