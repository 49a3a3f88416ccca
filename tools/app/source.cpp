#include "app/source.h"

#include <algorithm>

#include "app/picture_reader.h"
#include "core/text.h"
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
constexpr Duration kUsualPeriod = Duration(1s) / 30;

Duration periodOf(Rate rate)
{
    return Duration(1s) * rate.seconds / rate.frames;
}

/* Any data from the source shows that it is alive, even if nothing can be decoded yet. */
void watchForData(GstElement *element, std::atomic<Clock::time_point> &lastSign)
{
    const ObjectPtr<GstPad> pad(gst_element_get_static_pad(element, "sink"));
    const auto note = [](GstPad *, GstPadProbeInfo *, gpointer sign) noexcept {
        *static_cast<std::atomic<Clock::time_point> *>(sign) = Clock::now();
        return GST_PAD_PROBE_OK;
    };
    if (pad)
        gst_pad_add_probe(pad.get(),
                          static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BUFFER |
                                                       GST_PAD_PROBE_TYPE_BUFFER_LIST),
                          note, &lastSign, nullptr);
}

} // namespace

void Source::start()
{
    thread_ = std::jthread([this](const std::stop_token &stop) { run(stop); });
}

void Source::stop()
{
    thread_.request_stop();
    endInlets();
}

/* A network delivers in bursts. A camera does not, and has few buffers to lend. */
std::shared_ptr<Inlet> Source::makeInlet(Pipeline &pipeline) const
{
    const bool camera =
        plan_.config.kind == SourceKind::Camera || plan_.config.kind == SourceKind::Libcamera;
    return std::make_shared<Inlet>(pipeline, plan_.live && !camera ? 8 : 3,
                                   plan_.live && plan_.drops());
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
        context_.console.say(Level::Error,
                             fmt::format("{}: {}", plan_.config.source.origin(), error.what()));
        state_ = State::Failed;
    }
    endInlets();
}

void Source::showPictures(const std::stop_token &stop)
{
    PictureReader reader(plan_.config);
    if (const std::string later = reader.fileAfterGap(); !later.empty())
        context_.console.say(
            Level::Warning,
            fmt::format("The input '{}' ends at a missing number, after {} pictures, so {} is "
                        "not read. Number the files without gaps.",
                        plan_.config.name, reader.count(), later));
    Pass pass;
    do {
        for (int number = 0; number < reader.count(); number++) {
            if (hasGivenAll() || !take(pass, reader.read(number), stop))
                return;
            progress_ = (number + 1.0) / reader.count();
        }
    } while (plan_.config.loop);
}

void Source::supervise(const std::stop_token &stop)
{
    const InputConfig &input = plan_.config;
    std::string reported;
    for (Duration pause = kFirstPause; !stop.stop_requested() && !hasGivenAll();) {
        Pass pass;
        std::optional<Failure> failure = playOnce(pass, stop);
        if (stop.stop_requested() || hasGivenAll())
            return;
        /* A camera has no end, but a fragment may. */
        if (!failure && plan_.live && input.kind != SourceKind::Fragment)
            failure = {"The stream ended."};
        if (!failure && pass.frames == 0)
            failure = {"It ended before its first frame."};
        if (!failure && !input.loop)
            return;
        if (!failure)
            continue;
        if (isHopeless(*failure))
            throw Error(Fault::Pipeline, "{}", explain(*failure));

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
    Pipeline pipeline(fmt::format("input-{}", plan_.label), context_.console);
    GstElement *last = nullptr;
    for (size_t i = 0; i < plan_.chain.size(); i++) {
        last = pipeline.append({plan_.chain[i]}, last);
        if (i == 1)
            watchForData(last, pass.lastSign);
    }
    pipeline.deliver(last, {[&](Frame frame) { return take(pass, std::move(frame), stop); }, {}});
    const Clock::time_point began = pass.lastSign = Clock::now();
    pipeline.start();

    const Duration patience = std::max(kLongestSilence, 3 * periodOf(*plan_.config.rate));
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
        if (plan_.live && !pass.delivering && now - pass.lastSign.load() > patience)
            return Failure{fmt::format("Nothing came for {} s.", patience / 1s)};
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

std::string Source::explain(const Failure &failure) const
{
    const char *remedy = "Check that it is whole, and that gst-play-1.0 can play it.";
    if (mentions(failure.text, {"not-negotiated"}))
        remedy = "Set width, height and format to ones that it has; for a camera, 'v4l2-ctl "
                 "--list-formats-ext' lists them.";
    else if (mentions(failure.text, {"not-linked"}))
        remedy = "It has no video. Name a file that has.";
    else if (failure.domain == GST_RESOURCE_ERROR)
        remedy = "Check its name, and that it may be read.";
    else if (failure.is(GST_STREAM_ERROR, GST_STREAM_ERROR_TYPE_NOT_FOUND) ||
             failure.is(GST_STREAM_ERROR, GST_STREAM_ERROR_WRONG_TYPE))
        remedy = "Name a whole video, or a JPEG or PNG picture.";
    else if (failure.is(GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN))
        remedy =
            "Install a decoder for it: gstreamer1.0-libav and gstreamer1.0-plugins-bad have most.";
    return fmt::format("{} cannot be played. {} {}", *plan_.config.source, failure.text, remedy);
}

bool Source::take(Pass &pass, Frame frame, const std::stop_token &stop)
{
    if (stop.stop_requested() || hasGivenAll())
        return false;
    pass.delivering = true;
    const Duration time = stamp(pass, frame);
    if (plan_.realTime && !plan_.live) {
        /* After a hold-up it goes on from where it is, and does not rush to catch up. */
        const Clock::time_point zeroIfDueNow = Clock::now() - time;
        if (!zero_ || zeroIfDueNow - *zero_ > 500ms)
            zero_ = zeroIfDueNow;
        sleepUntil(*zero_ + time, stop);
    }
    if (state_.exchange(State::Playing) == State::Lost) {
        reconnections_++;
        context_.console.say(Level::Warning,
                             fmt::format("The input '{}' is playing.", plan_.config.name));
    }

    FlowMeter::markDeparture(frame.buffer.get());
    hand(std::move(frame), stop);
    pass.frames++;
    frames_++;
    pass.lastSign = Clock::now();
    pass.delivering = false;
    return true;
}

/* While its only stage is being replaced, a file waits. */
void Source::hand(Frame frame, const std::stop_token &stop)
{
    std::unique_lock lock(mutex_);
    woken_.wait(lock, stop, [&] { return plan_.live || !inlets_.empty(); });
    const std::vector<std::shared_ptr<Inlet>> inlets = inlets_;
    lock.unlock();
    for (size_t i = 0; i + 1 < inlets.size(); i++)
        inlets[i]->push(frame.shared());
    if (!inlets.empty())
        inlets.back()->push(std::move(frame));
}

/* Timestamps that are missing, repeated or backward come out going forward. */
Duration Source::stamp(Pass &pass, Frame &frame)
{
    const InputConfig &input = plan_.config;
    GstBuffer *buffer = frame.buffer.get();
    const bool untimed = input.kind == SourceKind::Sequence || input.kind == SourceKind::Image ||
                         input.kind == SourceKind::Elementary;
    if (input.rate && (untimed || frame.info.fps_n <= 0)) {
        frame.info.fps_n = input.rate->frames;
        frame.info.fps_d = input.rate->seconds;
    }
    const Duration period = nnpipe::periodOf(frame.info).value_or(kUsualPeriod);
    const Duration now = Clock::now() - context_.began;
    const Duration expected = plan_.live  ? now
                              : lastTime_ ? *lastTime_ + lastDuration_
                                          : Duration();

    Duration time = expected;
    if (!untimed && GST_BUFFER_PTS(buffer) < G_MAXINT64 / 4) {
        const Duration own(GST_BUFFER_PTS(buffer));
        if (!pass.offset || (plan_.live && abs(own + *pass.offset - now) > 2s))
            pass.offset = plan_.live || lastTime_ ? expected - own : Duration();
        time = own + *pass.offset;
    }
    lastTime_ = lastTime_ ? std::max(time, *lastTime_ + 1ms) : time;
    const bool stated = !untimed && GST_BUFFER_DURATION(buffer) < 3600 * GST_SECOND &&
                        GST_BUFFER_DURATION(buffer) > 0;
    lastDuration_ = stated ? Duration(GST_BUFFER_DURATION(buffer)) : period;
    GST_BUFFER_PTS(buffer) = lastTime_->count();
    GST_BUFFER_DURATION(buffer) = lastDuration_.count();
    return *lastTime_;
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
